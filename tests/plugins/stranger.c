/* A plugin with only the public headers: a sampler, a command, and a sink that reads records. */
#include <errno.h>
#include <gpuprof/backend.h>
#include <gpuprof/recorder.h>
#include <gpuprof/sink.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum mode {
	WORKS,
	ABSENT,
	CRASHES,
	HANGS,
	FAILS,
	HIDES,
};

static int check(const struct gpuprof_host *host)
{
	if (host->number(host, "mode") == ABSENT)
		return host->fail(host, ENODEV, "no card was found: plug one in");
	return 0;
}

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Two queues of one device, busy over [0, 300) and [400, 500) ns, and one of everything else. */
static void write_script(const struct gpuprof_recorder *recorder, int64_t zero)
{
	static const int64_t spans[][3] = {{0, 0, 200}, {1, 100, 200}, {0, 400, 100}};
	const uint32_t device = recorder->device("card0", "Stranger 9000");
	const uint32_t tracks[] = {recorder->track(device, "left"),
				   recorder->track(device, "right")};
	const struct gpuprof_entry_attribute item = {
		recorder->text("work_item"), GPUPROF_ATTRIBUTE_TEXT, recorder->text("1,2,3")};
	struct gpuprof_entry entry = {.size = sizeof(entry), .kind = GPUPROF_SPAN, .bytes = 1000};

	entry.label = recorder->label("stranger", "warp", "jump");
	for (size_t i = 0; i < 3; i++) {
		entry.track = tracks[spans[i][0]];
		entry.start_ns = zero + spans[i][1];
		entry.duration_ns = spans[i][2];
		recorder->write(&entry);
	}
	entry.label = recorder->label("stranger", "state", "throttled");
	entry.flags = GPUPROF_STATE;
	entry.start_ns = zero + 300;
	recorder->write(&entry);
	entry.flags = 0;
	entry.kind = 99;
	recorder->write(&entry);
	entry.kind = GPUPROF_COUNTER;
	entry.label = recorder->counter_label("stranger", "power", "W");
	for (int i = 0; i < 2; i++) {
		entry.value = i ? 50 : 10;
		entry.duration_ns = i ? 100 : 300;
		recorder->write(&entry);
	}
	entry.track = recorder->track(recorder->device("card1", "Stranger 1"), "power");
	recorder->write(&entry);
	recorder->write(&(struct gpuprof_entry){
		.size = sizeof(entry),
		.kind = GPUPROF_MESSAGE,
		.label = recorder->label("stranger", "message", "jump"),
		.start_ns = zero,
		.correlation = 42,
		.text = recorder->option("stranger", "greeting"),
		.attributes = &item,
		.attribute_count = 1,
	});
	recorder->lose("ring_overflow", 3, 4);
	recorder->warn("the period is %s ns", recorder->option("stranger", "period"));
}

static int sample(const struct gpuprof_host *host, const struct gpuprof_sampling *sampling)
{
	const int64_t mode = host->number(host, "mode");

	if (mode == FAILS)
		return host->fail(host, EACCES, "counters are denied");
	sampling->recorder->write(&(struct gpuprof_entry){
		.size = sizeof(struct gpuprof_entry),
		.kind = GPUPROF_SPAN,
		.label = sampling->recorder->label("stranger", "early", "set-up"),
		.start_ns = now_ns(),
	});
	while (sampling->wait(sampling, host->number(host, "period"))) {
		if (mode == CRASHES)
			abort();
		if (mode == HIDES)
			closefrom(3);
		if (mode == HANGS || mode == HIDES)
			sleep(60);
	}
	write_script(sampling->recorder, now_ns() - 1000);
	return 0;
}

static int command(const struct gpuprof_host *host, int argc, char **argv)
{
	printf("%s %d %s %" PRId64 " %" PRId64 "\n", argv[0], argc, host->text(host, "greeting"),
	       host->number(host, "loud"), host->number(host, "buffer"));
	return 5;
}

static int count_batch(void *context, const struct gpuprof_record *const *records, size_t count)
{
	*(size_t *)context += count;
	return 0;
}

static int write_count(const struct gpuprof_host *host, const struct gpuprof_report *report)
{
	size_t all = 0, late = 0;

	report->records(report, 0, INT64_MAX, count_batch, &all);
	report->records(report, host->number(host, "period"), INT64_MAX, count_batch, &late);
	fprintf(report->out, "%zu %zu\n", all, late);
	return host->number(host, "mode") == FAILS ? host->fail(host, EIO, "out of ink") : 0;
}

static const char *const modes[] = {"works", "absent", "crashes", "hangs", "fails", "hides", NULL};

static const struct gpuprof_option options[] = {
	{"mode", GPUPROF_OPTION_CHOICE, "works", "how to behave", modes},
	{"period", GPUPROF_OPTION_TIME, "5ms", "between samples", NULL},
	{"greeting", GPUPROF_OPTION_TEXT, "hello", "the message", NULL},
	{"loud", GPUPROF_OPTION_BOOL, "no", "printed by the command", NULL},
	{"buffer", GPUPROF_OPTION_SIZE, "1K", "printed by the command", NULL},
};

static const struct gpuprof_backend backend = {
	.size = sizeof(backend),
	.check = check,
	.sample = sample,
	.command = command,
	.command_help = "greet [WORD]...  says hello",
};

static const struct gpuprof_sink sink = {sizeof(sink), write_count};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD, .name = "stranger", GPUPROF_OPTIONS(options),
	.backend = &backend, .sink = &sink,
};
