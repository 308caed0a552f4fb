/* `gpuprof record`: the samplers alone, then a report. */
#include "base/log.h"
#include "cli/cli.h"
#include "report/every.h"
#include "report/rank_files.h"
#include "report/report.h"
#include "run/pause.h"
#include "run/recording.h"

#include <unistd.h>

static int read_limits(const struct context *context, struct recording_plan *plan)
{
	const char *pid = context->arguments.pid;
	char *end = NULL;
	const long number = pid ? strtol(pid, &end, 10) : 0;

	if (context->arguments.operand_count)
		return log_error("record starts no program; to profile one: gpuprof run %s",
				 context->arguments.operands[0]);
	if (pid && (*end || number <= 0 || number > INT32_MAX))
		return log_error("-p: '%s' is not a process id", pid);
	if (schedule_read(&plan->times, context->core) < 0)
		return -1;
	plan->limits = recording_limits_of(context->core);
	plan->pid = (pid_t)number;
	plan->pause_signal = pause_signal_named(section_value(context->core, "pause_signal"));
	return plan->pause_signal < 0 ? -1 : 0;
}

static int choose_samplers(const struct context *context, plugin_vec *samplers)
{
	const struct value *wanted = section_value(context->core, "backends");
	size_t kept = 0;

	if (registry_choose_backends(&context->plugins, wanted, samplers) < 0)
		return -1;
	vec_each (plugin, samplers) {
		if ((*plugin)->samplers.count)
			samplers->at[kept++] = *plugin;
		else if ((*plugin)->required && wanted->from_flag)
			return log_error("%s: the backend '%s' works only inside a program; use "
					 "gpuprof run",
					 wanted->origin, (*plugin)->name);
	}
	samplers->count = kept;
	return kept ? 0 : log_error("no backend with a sampler is in use; `gpuprof list` says why");
}

static int record_and_report(struct recording_plan *recording, struct report_plan *report,
			     struct every *every)
{
	struct recording_result result = every_record(every, report, recording);

	if (result.capture_path && report->outputs.count && !every->period_ns &&
	    report_write(report, &result.capture_path, 1, STDOUT_FILENO) < 0) {
		log_note("the capture is in %s", result.capture_path);
		result.failure = EXIT_OWN_FAILURE;
	}
	free(result.capture_path);
	return result.failure ? EXIT_FAILURE : 0;
}

int subcommand_record(struct context *context)
{
	plugin_vec samplers = {0};
	struct every every = {0};
	struct recording_plan recording = {.recorder = context->home.recorder,
					   .plugins = &context->plugins,
					   .backends = &samplers};
	struct report_plan report = {.of_one_rank = true};

	if (read_limits(context, &recording) < 0)
		return EXIT_USAGE;
	registry_warn_of_failures(&context->plugins);

	char *capture = rank_capture_name(section_value(context->core, "capture")->text, "record");
	int status = capture ? report_plan(&report, &context->reporting, &capture, 1) : EXIT_USAGE;

	recording.capture_path = capture;
	if (!status && every_plan(&every, &report, &context->reporting) < 0)
		status = EXIT_USAGE;
	if (!status)
		status = report_plan_check_sinks(&report) < 0 ||
					 choose_samplers(context, &samplers) < 0
				 ? EXIT_FAILURE
				 : record_and_report(&recording, &report, &every);
	vec_free(&samplers);
	report_plan_free(&report);
	free(capture);
	return status;
}
