/* Hardware counters, through CUPTI's PM sampling. They count the whole card, whoever uses it. */
#include "../own_host.h"
#include "../sources.h"
#include "guest/macros.h"
#include "stream.h"

#include <errno.h>
#include <string.h>

#define DRAIN_PERIOD_NS (100 * NS_PER_MS)
#define SHORTEST_PERIOD_NS 10000

static int check(const struct gpuprof_host *host)
{
	const int64_t period_ns = host->number(host, "counter_period");

	if (period_ns < SHORTEST_PERIOD_NS || period_ns > NS_PER_S)
		return host->fail(host, EINVAL, "%s: counter_period must be from 10us to 1s",
				  host->origin(host, "counter_period"));
	return host->text(host, "cupti") ? 0 : card_check_driver(host);
}

static int follow(const struct gpuprof_host *host, const struct gpuprof_sampling *sampling,
		  struct stream *streams, int count)
{
	int status = 0;

	for (bool more = true; more && !status;) {
		more = sampling->wait(sampling, DRAIN_PERIOD_NS);
		for (int i = 0; i < count && !status; i++) {
			if (!more)
				stream_stop(&streams[i]);
			status = stream_drain(&streams[i], host);
		}
	}
	return status;
}

static int sample(const struct gpuprof_host *host, const struct gpuprof_sampling *sampling)
{
	struct chip chips[MAX_CARDS];
	const int count = profiler_start(host, chips);
	struct stream *streams = count > 0 ? calloc((size_t)count, sizeof(*streams)) : NULL;
	int opened = 0, status = 0;

	if (!streams)
		return count < 0 ? count : -ENOMEM;
	for (int i = 0; i < count; i++) {
		struct own_host own;

		streams[opened] = (struct stream){.chip = &chips[i]};
		status = stream_open(&streams[opened], own_host_init(&own, host));
		if (!status) {
			stream_attach(&streams[opened++], sampling->recorder);
			continue;
		}
		stream_close(&streams[opened]);
		if (opened || i + 1 < count)
			sampling->recorder->warn("a card's hardware counters are left out: %s",
						 own_host_failure(&own, status));
		else
			host->fail(host, status, "%s", own_host_failure(&own, status));
	}
	if (opened)
		status = follow(host, sampling, streams, opened);
	while (opened--)
		stream_close(&streams[opened]);
	free(streams);
	return status;
}

static int find_first(const struct gpuprof_host *host, struct chip *chip)
{
	struct chip chips[MAX_CARDS];
	int status = check(host);

	if (!status)
		status = profiler_start(host, chips);
	if (status <= 0)
		return status;
	*chip = chips[0];
	return 0;
}

/* Starts the sampling that a run would, with the default counters if none are set. */
static int doctor(const struct gpuprof_host *host, const struct gpuprof_survey *survey)
{
	struct chip chip = {0};
	struct stream stream = {.chip = &chip};
	int status = find_first(host, &chip);

	if (!status)
		status = stream_open(&stream, host);
	if (!status)
		survey->finding(survey, GPUPROF_VERDICT_OK, "hardware counters: allowed on %s (%s)",
				chip.card.name, chip.name);
	if (!status && *stream.metrics.note)
		survey->finding(survey, GPUPROF_VERDICT_NOTE, "hardware counters: %s",
				stream.metrics.note);
	stream_close(&stream);
	return status;
}

static int list_metrics(const struct gpuprof_host *host, int argc, char **argv)
{
	struct chip chip = {0};

	if (argc > 2) {
		host->fail(host, EINVAL, "metrics takes one GLOB at most; quote it");
		return EXIT_USAGE;
	}

	int status = find_first(host, &chip);

	if (!status)
		status = profiler_open_chip(host, &chip);
	if (!status)
		status = metrics_print(host, &chip, argv[1]);
	profiler_close_chip(&chip);
	return status;
}

const struct source counters_source = {
	.name = "hardware counters",
	.on_request = true,
	.wanted = metrics_wanted,
	.check = check,
	.sample = sample,
	.doctor = doctor,
	.verbs = (const char *const[]){"metrics", NULL},
	.command = list_metrics,
};
