/* `gpuprof run`: record, then report. */
#include "base/log.h"
#include "cli/cli.h"
#include "report/every.h"
#include "report/job_report.h"
#include "report/rank_files.h"
#include "report/report.h"
#include "report/slow_steps.h"
#include "run/budget.h"
#include "run/pause.h"
#include "run/recording.h"

#include <sys/wait.h>
#include <unistd.h>

static int record_and_report(struct recording_plan *recording, struct report_plan *report,
			     struct every *every, struct slow_steps *slow)
{
	VEC(const char *) paths = {0};

	vec_each (output, &report->outputs) {
		if (output->path)
			*vec_add(&paths) = output->path;
	}
	*vec_add(&paths) = NULL;
	recording->report_paths = paths.at;

	struct recording_result result = {.failure = EXIT_OWN_FAILURE};

	if (slow_steps_start(slow, recording) == 0) {
		result = every_record(every, report, recording);
		slow_steps_finish(slow);
	}
	vec_free(&paths);
	if (!result.ran)
		return result.failure;
	if (result.capture_path && !result.failure)
		job_summarise(report, result.capture_path, recording->limits.max_size);
	if (result.capture_path && report->outputs.count && !every->period_ns &&
	    report_write(report, &result.capture_path, 1, STDERR_FILENO) < 0) {
		log_note("the capture is in %s", result.capture_path);
		result.failure = EXIT_OWN_FAILURE;
	}
	free(result.capture_path);
	if (result.descendants && !report->warned)
		log_warning(DESCENDANTS_WARNING);
	/* The program's own failure matters more than ours. */
	if (WIFSIGNALED(result.wait_status))
		return -WTERMSIG(result.wait_status);
	return WEXITSTATUS(result.wait_status) ? WEXITSTATUS(result.wait_status) : result.failure;
}

int subcommand_run(struct context *context)
{
	char *const *command = context->arguments.operands;

	if (!command[0]) {
		log_error("run needs a program: gpuprof run PROGRAM [ARG]...");
		return EXIT_OWN_FAILURE;
	}
	registry_warn_of_failures(&context->plugins);

	char *capture =
		rank_capture_name(section_value(context->core, "capture")->text, command[0]);
	struct report_plan report = {.of_one_rank = true};
	struct every every = {0};
	struct slow_steps slow = {0};
	plugin_vec backends = {0};
	struct recording_plan recording = {
		.command = command,
		.capture_path = capture,
		.recorder = context->home.recorder,
		.plugins = &context->plugins,
		.backends = &backends,
		.limits = recording_limits_of(context->core),
		.stacks = section_value(context->core, "stacks")->text,
		.paused = context->arguments.paused,
		.pause_signal = pause_signal_named(section_value(context->core, "pause_signal")),
		.budget_ppm = budget_parse(section_value(context->core, "budget")),
	};
	int status = EXIT_OWN_FAILURE;

	if (capture && recording.pause_signal >= 0 && recording.budget_ppm >= 0 &&
	    schedule_read(&recording.times, context->core) == 0 &&
	    report_plan(&report, &context->reporting, &capture, 1) == 0 &&
	    every_plan(&every, &report, &context->reporting) == 0 &&
	    report_plan_check_sinks(&report) == 0 &&
	    slow_steps_plan(&slow, context->core, context->pipeline) == 0 &&
	    registry_choose_backends(&context->plugins, section_value(context->core, "backends"),
				     &backends) == 0 &&
	    registry_choose_stacks(&context->plugins, context->core, &backends) == 0)
		status = record_and_report(&recording, &report, &every, &slow);
	vec_free(&backends);
	report_plan_free(&report);
	free(capture);
	return status;
}
