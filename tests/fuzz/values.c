/* One text, as a value of every type. What is accepted is in range, and reads back the same. */
#include "config/value.h"
#include "fuzz.h"
#include "host/memory.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const choices[] = {"tally", "ranges", "a b", NULL};
	char *text = xstrndup((const char *)data, size);

	for (uint32_t type = GPUPROF_OPTION_TEXT; type <= GPUPROF_OPTION_FILE; type++) {
		const struct gpuprof_option option = {"key", type, NULL, "", choices};
		struct value value = {0}, again = {0};
		char *problem = value_parse(&option, text, "/folder", &value);

		if (problem ? !*problem || value.text
			    : value.number < 0 || value_parse(&option, value.text, "/", &again) ||
				      again.number != value.number)
			abort();
		free(problem);
		free(value.text);
		free(again.text);
	}
	free(text);
	return 0;
}
