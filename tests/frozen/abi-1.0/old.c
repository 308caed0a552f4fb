/* A backend and a sink for ABI 1.0. Frozen, like the headers beside it: never change them. */
#include <gpuprof/backend.h>
#include <gpuprof/recorder.h>
#include <gpuprof/sink.h>

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

static int check(const struct gpuprof_host *host)
{
	return host->number(host, "present") ? 0 : host->fail(host, ENODEV, "no old card");
}

static int prepare(const struct gpuprof_host *host, const struct gpuprof_launch *launch)
{
	const char *probe = launch->locate(launch, "old-probe.so");

	if (!probe)
		return -ENOENT;
	launch->preload(launch, probe);
	launch->set(launch, "OLD_SET", host->text(host, "word"));
	launch->append(launch, "OLD_LIST", "last");
	return 0;
}

static int sample(const struct gpuprof_host *host, const struct gpuprof_sampling *sampling)
{
	const struct gpuprof_recorder *recorder = sampling->recorder;
	struct timespec now;

	while (sampling->wait(sampling, host->number(host, "period")))
		;
	clock_gettime(CLOCK_MONOTONIC, &now);
	recorder->write(&(struct gpuprof_entry){
		.size = sizeof(struct gpuprof_entry),
		.kind = GPUPROF_COUNTER,
		.label = recorder->counter_label("old", "power", "W"),
		.track = recorder->track(recorder->device("old0", "Old card"), "power"),
		.start_ns = now.tv_sec * 1000000000 + now.tv_nsec,
		.value = 75,
	});
	return 0;
}

static int list_devices(const struct gpuprof_host *host, const struct gpuprof_survey *survey)
{
	survey->device(survey, "0", "Old card", "of ABI 1.0");
	return 0;
}

static int doctor(const struct gpuprof_host *host, const struct gpuprof_survey *survey)
{
	survey->finding(survey, GPUPROF_VERDICT_NOTE, "the card is %s", "old");
	return 0;
}

static int command(const struct gpuprof_host *host, int argc, char **argv)
{
	printf("%s %d, from %s\n", argv[0], argc, host->origin(host, "word"));
	return 0;
}

static int put_row(void *out, const struct gpuprof_cell *row)
{
	return fprintf(out, "row %s %" PRId64 "\n", row[0].as.text, row[3].as.integer) < 0;
}

static int put_records(void *out, const struct gpuprof_record *const *records, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *record = records[i];
		const struct gpuprof_device *device = record->track->device;

		fprintf(out, "record %u %s/%s on %s in %s: %" PRIu64 " %g %s %s", record->kind,
			record->label->category, record->label->name, device ? device->name : "-",
			record->scope ? record->scope->name : "-", record->bytes, record->value,
			record->status ? record->status : "-", record->text ? record->text : "-");
		for (uint32_t j = 0; j < record->attribute_count; j++)
			fprintf(out, " %s=%" PRIu64, record->attributes[j].key,
				record->attributes[j].as.uint);
		fputc('\n', out);
	}
	return 0;
}

static int write_report(const struct gpuprof_host *host, const struct gpuprof_report *report)
{
	const struct gpuprof_table *tally = report->table(report, "tally");

	if (strcmp(tally->columns[3].name, "count") != 0)
		return host->fail(host, EINVAL, "the tally's columns have moved");
	return report->rows(report, tally, put_row, report->out) ||
			       report->records(report, 0, INT64_MAX, put_records, report->out)
		       ? -EIO
		       : 0;
}

static const struct gpuprof_option options[] = {
	{"present", GPUPROF_OPTION_BOOL, "yes", "whether there is a card", NULL},
	{"period", GPUPROF_OPTION_TIME, "5ms", "between samples", NULL},
	{"word", GPUPROF_OPTION_TEXT, "hello", "the message", NULL},
};

static const struct gpuprof_backend backend = {
	.size = sizeof(backend),
	.check = check,
	.prepare = prepare,
	.sample = sample,
	.list_devices = list_devices,
	.doctor = doctor,
	.command = command,
	.command_help = "greet  says where its word was set",
};

static const struct gpuprof_sink sink = {sizeof(sink), write_report};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD, .name = "old", GPUPROF_OPTIONS(options),
	.backend = &backend, .sink = &sink,
};
