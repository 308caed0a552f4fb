/* Imports any bytes as a JSON trace. What is accepted must be a capture that reads back whole. */
#include "fuzz.h"
#include "import/import.h"
#include "memory_file.h"
#include "pipeline/pipeline.h"

static int check_records(void *context, const struct gpuprof_record *const *records, size_t count)
{
	int64_t *start_ns = context;

	for (size_t i = 0; i < count; i++) {
		if (records[i]->start_ns < *start_ns || records[i]->duration_ns < 0)
			abort();
		*start_ns = records[i]->start_ns;
	}
	return 0;
}

static void read_back(char *path, int fd)
{
	struct source *source = source_open_with(&path, &(int){dup(fd)}, 1);
	struct pipeline pipeline;

	if (!source || pipeline_open(&pipeline, source, &(struct cut){.to_ns = INT64_MAX}) < 0)
		abort();
	pipeline_read(&pipeline, 0, INT64_MAX, check_records, &(int64_t){0});
	if (source->losses.values.count)
		abort();
	pipeline_close(&pipeline);
	source_close(source);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct plugin plugin = {.name = (char *)gpuprof_plugin_entry.name,
				.descriptor = gpuprof_plugin_entry,
				.importer = *gpuprof_plugin_entry.importer};
	const plugin_vec plugins = {&(struct plugin *){&plugin}, 1, 1};
	struct memory_file trace = memory_file_open(data, size), capture = memory_file_open("", 0);

	plugin_init_host(&plugin);
	if (import_files(&plugins, &trace.path, 1, capture.fd) == 0)
		read_back(capture.path, capture.fd);
	plugin_forget_failure(&plugin);
	memory_file_close(trace);
	memory_file_close(capture);
	return 0;
}
