/* A gpuprof backend that samples the machine's load. Put your device in its place. */
#include <errno.h>
#include <gpuprof/backend.h>
#include <gpuprof/recorder.h>
#include <stdlib.h>
#include <time.h>

#define NAME "@NAME@"

/* Called at every start, so it must be quick. Say what would let the backend run. */
static int check(const struct gpuprof_host *host)
{
	if (host->number(host, "period") == 0)
		return host->fail(host, EINVAL, "%s: the period must be more than 0",
				  host->origin(host, "period"));
	return 0;
}

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Runs in a process of its own. The program starts at the first wait. */
static int sample(const struct gpuprof_host *host, const struct gpuprof_sampling *sampling)
{
	const struct gpuprof_recorder *recorder = sampling->recorder;
	struct gpuprof_entry entry = {
		.size = sizeof(entry),
		.kind = GPUPROF_COUNTER,
		.label = recorder->counter_label(NAME, NAME ".load", "tasks"),
		.track = recorder->track(0, NAME),
	};

	for (bool running = true; running;) {
		running = sampling->wait(sampling, host->number(host, "period"));
		if (getloadavg(&entry.value, 1) != 1)
			return host->fail(host, EIO, "the load average cannot be read");
		entry.start_ns = now_ns();
		recorder->write(&entry);
	}
	return 0;
}

/* The keys of the INI section [@NAME@]. */
static const struct gpuprof_option options[] = {
	{"period", GPUPROF_OPTION_TIME, "100ms", "between samples", NULL},
};

static const struct gpuprof_backend backend = {
	.size = sizeof(backend),
	.check = check,
	.sample = sample,
};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,	  .name = NAME,	       .summary = "the machine's load",
	GPUPROF_OPTIONS(options), .backend = &backend,
};
