/* An INI file, checked against a section with an option of every type. */
#include "config/config.h"

#include "fuzz.h"
#include "memory_file.h"

static const char *const choices[] = {"tally", "ranges", NULL};

static const struct gpuprof_option options[] = {
	{"text", GPUPROF_OPTION_TEXT, "hello", "", NULL},
	{"bool", GPUPROF_OPTION_BOOL, "no", "", NULL},
	{"number", GPUPROF_OPTION_NUMBER, NULL, "", NULL},
	{"time", GPUPROF_OPTION_TIME, "1s", "", NULL},
	{"size", GPUPROF_OPTION_SIZE, NULL, "", NULL},
	{"choice", GPUPROF_OPTION_CHOICE, "tally", "", choices},
	{"paths", GPUPROF_OPTION_PATHS, NULL, "", NULL},
	{"table", GPUPROF_OPTION_TABLE, NULL, "", choices},
	{"file", GPUPROF_OPTION_FILE, NULL, "", NULL},
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct memory_file file = memory_file_open(data, size);
	char *assignment = xstrndup((const char *)data, size);
	struct config config = {0};

	config_read_file(&config, file.path, false);
	config_assign(&config, assignment);

	const struct section *section =
		config_add_section(&config, "core", options, LENGTH(options));

	if (section && !section_value(section, "text")->text)
		abort();
	config_check_leftovers(&config, choices);
	config_free(&config);
	free(assignment);
	memory_file_close(file);
	return 0;
}
