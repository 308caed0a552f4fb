/* A backend and a sink that use what ABI 1.1 added. Frozen, like the headers beside it. */
#include <gpuprof/backend.h>
#include <gpuprof/recorder.h>
#include <gpuprof/sink.h>

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static int prepare(const struct gpuprof_host *host, const struct gpuprof_launch *launch)
{
	const char *probe = launch->locate(launch, "second-probe.so");

	if (!probe)
		return -ENOENT;
	launch->preload(launch, probe);
	return 0;
}

static int put_records(void *out, const struct gpuprof_record *const *records, size_t count)
{
	for (size_t i = 0; i < count; i++)
		fprintf(out, "%s/%s flags %u value %g\n", records[i]->label->category,
			records[i]->label->name, records[i]->flags, records[i]->value);
	return 0;
}

static int put_name(void *out, const struct gpuprof_cell *row)
{
	return fprintf(out, "baseline %s\n", row[0].as.text) < 0;
}

static int write_report(const struct gpuprof_host *host, const struct gpuprof_report *report)
{
	if (host->abi_minor < 1 || !GPUPROF_HAS(report, baseline))
		return host->fail(host, ENOSYS, "this gpuprof is too old");

	const struct gpuprof_report *old = report->baseline;

	fprintf(report->siblings[0], "path %s\n", access(report->path, W_OK) ? "missing" : "there");
	if (old)
		return old->rows(old, old->table(old, "tally"), put_name, report->out) ? -EIO : 0;
	return report->records(report, 0, INT64_MAX, put_records, report->out);
}

static const struct gpuprof_backend backend = {
	.size = sizeof(backend),
	.flags = GPUPROF_BACKEND_BUDGET,
	.prepare = prepare,
};

static const struct gpuprof_sink sink = {
	.size = sizeof(sink),
	.write = write_report,
	.extensions = (const char *const[]){".second", NULL},
	.siblings = (const char *const[]){".beside", NULL},
	.flags = GPUPROF_SINK_NO_TERMINAL | GPUPROF_SINK_NO_STREAM,
};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,
	.name = "second",
	.backend = &backend,
	.sink = &sink,
};
