/* A sink that prints every sample of a counter, with its first attribute's key. */
#include <gpuprof/sink.h>

static int print(void *out, const struct gpuprof_record *const *records, size_t count)
{
	for (size_t i = 0; i < count; i++)
		fprintf(out, "%s,%f,%s\n", records[i]->label->name, records[i]->value,
			records[i]->attribute_count ? records[i]->attributes[0].key : "");
	return 0;
}

static int write_samples(const struct gpuprof_host *host, const struct gpuprof_report *report)
{
	return report->records(report, 0, INT64_MAX, print, report->out);
}

static const struct gpuprof_sink sink = {.size = sizeof(sink), .write = write_samples};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,
	.name = "samples",
	.sink = &sink,
};
