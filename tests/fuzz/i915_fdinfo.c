/* Texts of fdinfo, parted by NULs, as one device's clients over time. */
#include "../../plugins/i915/load.h"
#include "fuzz.h"

#include <assert.h>
#include <string.h>

static uint32_t label(const char *backend, const char *name, const char *unit)
{
	assert(*name);
	return *unit == '%' ? 1 : 2;
}

static uint32_t device(const char *key, const char *name)
{
	return 1;
}

static uint32_t track(uint32_t of, const char *name)
{
	return 1;
}

static void check(const struct gpuprof_entry *entry)
{
	assert(entry->duration_ns > 0 && entry->value >= 0);
	assert(entry->label == 2 || entry->value <= 100);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct gpuprof_recorder recorder = {
		.counter_label = label, .device = device, .track = track, .write = check};
	static const struct device gpu;
	struct load load = {.device = &gpu, .recorder = &recorder};
	char *texts = calloc(1, size + 1);
	int64_t ns = 0;

	memcpy(texts, data, size);
	for (const char *text = texts; text < texts + size; text += strlen(text) + 1) {
		struct fdinfo info;

		if (fdinfo_parse(&info, text))
			load_take(&load, &info, ns += NS_PER_MS);
		else
			load_write(&load, ns += NS_PER_MS);
	}
	load_free(&load);
	free(texts);
	return 0;
}
