/* `gpuprof i915 selftest`: does a GPU behave as this backend expects? */
#include "../oa/stream.h"
#include "../oa/summary.h"
#include "subcommands.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#define READ_EVERY_NS (20 * NS_PER_MS)
#define CLOCK_SLACK_NS NS_PER_MS
#define SHARE_SLACK 1.0
#define LEAST_BUSY 5.0

struct trial {
	struct oa_stream stream;
	struct oa_summary summary;
	int64_t start_ns, end_ns; /* around the stream's life */
};

static bool judge(bool holds, const char *claim)
{
	printf("%-7s %s\n", holds ? "ok" : "FAILED", claim);
	return holds;
}

/* NAN if it was not measured. */
static double mean(const struct oa_summary *summary, const char *name)
{
	for (size_t i = 0; i < summary->decoder->metrics.count; i++) {
		if (strcmp(summary->decoder->metrics.at[i].name, name) == 0)
			return summary->figures[i].weighted_sum / summary->figures[i].ns;
	}
	return NAN;
}

static bool judge_shares(const struct oa_summary *summary)
{
	const double busy = mean(summary, "gpu_busy");
	const double at_work = mean(summary, "eu_active") + mean(summary, "eu_stall");
	bool sound = true;

	for (size_t i = 0; i < summary->decoder->metrics.count; i++)
		sound &= !summary->decoder->metrics.at[i].per_clock ||
			 summary->figures[i].max <= 100 + SHARE_SLACK;
	judge(sound, "no share is over 100%");
	if (isnan(at_work)) {
		puts("skipped the EU counters: they were not measured");
		return sound;
	}
	if (busy < LEAST_BUSY) {
		puts("skipped the EU counters: the GPU was idle. Run this again beside a GPU "
		     "program");
		return sound;
	}
	return judge(at_work > 0 && at_work <= busy + SHARE_SLACK,
		     "EUs are active or stalled, and only while the GPU is busy") &&
	       sound;
}

static bool judge_all(const struct trial *trial, int64_t duration_ns)
{
	const struct oa_summary *summary = &trial->summary;
	const double mhz = mean(summary, "gpu_clock");
	const int64_t expected = duration_ns / trial->stream.period_ns;
	bool sound = judge(summary->intervals && (int64_t)summary->intervals >= expected * 9 / 10,
			   "reports come at the rate asked for");

	sound &= judge(summary->start_ns >= trial->start_ns - CLOCK_SLACK_NS &&
			       summary->end_ns <= trial->end_ns + CLOCK_SLACK_NS,
		       "their times fall within the life of the stream");
	sound &= judge(mhz >= 50 && mhz <= 3000, "the GPU's clock is between 50 and 3000 MHz");
	return judge_shares(summary) && sound;
}

static int watch(struct trial *trial, int64_t duration_ns, struct fault *fault)
{
	const int64_t patience_ns = oa_stream_patience_ns(&trial->stream);
	const int64_t end_ns = clock_ns() + duration_ns;
	int status = 0;

	while (!status && clock_ns() < end_ns) {
		clock_sleep(MIN(READ_EVERY_NS, patience_ns));
		status = oa_stream_read(&trial->stream, fault);
	}
	if (!status)
		status = oa_stream_finish(&trial->stream, fault);
	trial->end_ns = clock_ns();
	if (!status && *trial->stream.raw_fault.text)
		return FAULT(fault, EIO, "%s", trial->stream.raw_fault.text);
	return status;
}

int command_selftest(const struct gpuprof_host *host, int argc, char **argv, struct fault *fault)
{
	struct trial trial = {.summary.decoder = &trial.stream.decoder, .start_ns = clock_ns()};
	int64_t duration_ns = 2 * NS_PER_S;
	struct devices devices;
	int status = 0;

	for (int i = 1; i < argc && !status; i++)
		status =
			is_duration_flag(argv[i])
				? take_duration(argv, &i, &duration_ns, fault)
				: USAGE(fault, "selftest takes only --duration, not '%s'", argv[i]);
	if (status)
		return status;
	devices_find(&devices);
	status = devices_choose(&devices, host, fault);
	if (!status)
		status = oa_stream_open(&trial.stream, host, devices_first(&devices),
					host->text(host, "raw"), oa_summary_add, &trial.summary,
					fault);
	if (status)
		return status;
	status = watch(&trial, duration_ns, fault);
	oa_stream_close(&trial.stream);
	if (status)
		return status;
	oa_summary_print(&trial.summary, &trial.stream.setup);
	return judge_all(&trial, duration_ns) ? 0 : EXIT_FAILURE;
}
