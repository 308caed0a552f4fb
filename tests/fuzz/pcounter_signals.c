/* The first line is a choice of signals, and the rest a signal file. */
#include "../../plugins/nvidia/pcounter/names.h"
#include "fuzz.h"

#include <stdlib.h>

GPUPROF_PRINTF(3, 4)
static int fail(const struct gpuprof_host *host, int error, const char *format, ...)
{
	return -1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct gpuprof_host host = {.size = sizeof(host), .fail = fail};
	struct names known = {.host = &host, .chipset = chipset_by_name("G80")}, chosen = known;
	FILE *file = size ? fmemopen((void *)data, size, "r") : NULL;
	char list[64] = "";

	if (!file)
		return 0;
	if (fgets(list, sizeof(list), file) && names_read(&known, file, "input") == 0)
		names_choose(&chosen, &known, list, "input");
	for (size_t i = 0; i < chosen.count; i++) {
		if (chosen.at[i].domain >= chosen.chipset->domains || !*chosen.at[i].name)
			abort();
	}
	names_free(&known);
	names_free(&chosen);
	fclose(file);
	return 0;
}
