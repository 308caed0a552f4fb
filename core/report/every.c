/* The companion of a run that writes its windows. */
#include "report/every.h"

#include "base/log.h"
#include "report/series.h"
#include "run/job.h"

#include <unistd.h>

static int check_cuts(const struct value *every, const struct section *pipeline)
{
	static const char *const keys[] = {"from", "to", "last", "iteration", "rank", "process"};

	for (size_t i = 0; i < LENGTH(keys); i++) {
		const struct value *value = section_value(pipeline, keys[i]);

		if (value->text)
			return log_error("%s cannot cut the windows of %s; use it with gpuprof "
					 "report on the capture",
					 value->origin, every->origin);
	}
	return 0;
}

static int check_limits(const struct value *every, const struct section *core)
{
	const struct value *keep_last = section_value(core, "keep_last");
	const struct value *max_size = section_value(core, "max_size");

	if (every->number < SERIES_LEAST_PERIOD_NS)
		return log_error("%s: a window must last 100ms or more", every->origin);
	if (keep_last->number && keep_last->number / 2 < every->number + WINDOW_DELAY_NS)
		return log_error("%s: %s would drop records before their window of %s is read; "
				 "keep at least two windows and 500ms",
				 keep_last->origin, keep_last->text, every->text);
	if (max_size->number && !keep_last->number)
		return log_error("%s would end the recording, and leave the windows of %s empty; "
				 "set core.keep_last too",
				 max_size->origin, every->origin);
	return 0;
}

int every_plan(struct every *every, const struct report_plan *plan,
	       const struct report_settings *settings)
{
	const struct value *value = section_value(settings->core, "every");

	*every = (struct every){.period_ns = plan->outputs.count ? value->number : 0};
	if (!value->text)
		return 0;
	if (value->from_flag && !plan->outputs.count)
		return log_error("%s has nothing to write, since core.sinks is none; add -f FORMAT",
				 value->origin);
	vec_each (output, &plan->outputs) {
		if (output->sink->sink.flags & GPUPROF_SINK_FOLDER)
			return log_error("%s: the %s format is a folder, which cannot be rewritten",
					 value->origin, output->sink->name);
	}
	return check_limits(value, settings->core) < 0 ? -1 : check_cuts(value, settings->pipeline);
}

static int write_window(const struct every *every, struct report_plan *plan,
			struct windows *windows, struct gap_debts *debts, int64_t until_ns)
{
	struct window window;

	if (windows_next(windows, until_ns, &window) < 0)
		return -1;
	return series_write(plan, &window, debts, every->standard_fd);
}

/* If it falls behind, the next window spans several periods. */
static int write_windows(const struct every *every, struct report_plan *plan, bool trimmed)
{
	const int64_t period_ns = MIN(every->period_ns, TIME_LIMIT);
	struct gap_debts debts = {0};
	struct windows windows;
	int status = 0;

	windows_start(&windows, every->companion.capture, trimmed);
	for (int64_t until_ns = every->companion.start_ns + period_ns;
	     windows.from_ns != INT64_MAX &&
	     companion_sleep_until(&every->companion, until_ns + WINDOW_DELAY_NS);
	     until_ns += period_ns) {
		until_ns += (clock_ns() - WINDOW_DELAY_NS - until_ns) / period_ns * period_ns;
		status |= write_window(every, plan, &windows, &debts, until_ns);
	}
	if (companion_await_end(&every->companion) && windows.from_ns != INT64_MAX)
		status |= write_window(every, plan, &windows, &debts, INT64_MAX);
	gap_debts_free(&debts);
	windows_free(&windows);
	return status;
}

static int report_windows(struct companion *companion)
{
	struct every *every = CONTAINER_OF(companion, struct every, companion);
	const struct gpuprof_series series = {sizeof(series), job_find().rank};
	int status = series_open(every->plan, &series);

	if (!status && companion_await_start(companion))
		status = write_windows(every, every->plan, every->trimmed);
	series_close(every->plan);
	return status;
}

struct recording_result every_record(struct every *every, struct report_plan *plan,
				     struct recording_plan *recording)
{
	if (!every->period_ns)
		return recording_run(recording);
	every->companion =
		(struct companion){"gpuprof-every", "writes the windows", report_windows};
	every->plan = plan;
	every->trimmed = recording->limits.keep_last_ns > 0;
	every->standard_fd = recording->command ? STDERR_FILENO : STDOUT_FILENO;
	if (companion_start(&every->companion, recording) < 0)
		return (struct recording_result){.failure = EXIT_OWN_FAILURE};

	struct recording_result result = recording_run(recording);

	if (companion_finish(&every->companion, result.ran) < 0 && result.capture_path) {
		log_note("the capture is in %s", result.capture_path);
		result.failure = EXIT_OWN_FAILURE;
	}
	plan->warned = true;
	return result;
}
