/* The contract of <gpuprof/sink.h>. */
#include "kit/trial.h"
#include "report/series.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* The plugin's own, while watched_write stands in its place. */
static int (*write_report)(const struct gpuprof_host *host, const struct gpuprof_report *report);

static int watched_write(const struct gpuprof_host *host, const struct gpuprof_report *report)
{
	const struct plugin *plugin = CONTAINER_OF(host, struct plugin, host);
	const int fd = fileno(report->out), status = write_report(host, report);

	trial_judge_return(plugin, status);
	if (status)
		trial_says(GPUPROF_VERDICT_PROBLEM, "it failed: %s",
			   plugin_failure(plugin, status));
	if (fcntl(fd, F_GETFD) < 0) {
		trial_says(GPUPROF_VERDICT_PROBLEM, "it closed report->out, which is the core's");
		_exit(0);
	}
	return status;
}

/* Returns the size of what the sink wrote. It frees `capture`. */
static off_t try_write(const struct subject *subject, char *capture)
{
	char *path = xprintf("%s/report-%d", subject->folder, getpid());
	struct report_plan plan = {.cut.to_ns = INT64_MAX};
	struct stat info = {0};

	write_report = subject->plugin->sink.write;
	subject->plugin->sink.write = watched_write;
	*vec_add(&plan.outputs) = (struct output){.sink = subject->plugin, .path = path};
	if (!capture || output_check(plan.outputs.at) < 0 ||
	    report_write(&plan, &capture, 1, STDOUT_FILENO) < 0 || stat(path, &info) != 0)
		trial_says(GPUPROF_VERDICT_PROBLEM, "no report was written");
	report_plan_free(&plan);
	free(path);
	free(capture);
	return info.st_size;
}

static void try_empty(const struct subject *subject)
{
	try_write(subject, trial_record_empty(subject));
}

static void try_everything(const struct subject *subject)
{
	if (!try_write(subject, trial_record_awkward(subject)))
		trial_says(GPUPROF_VERDICT_NOTE, "it wrote nothing to report->out");
}

static void try_series(const struct subject *subject)
{
	const struct gpuprof_series series = {sizeof(series), -1};
	char *path = xprintf("%s/report-%d", subject->folder, getpid());
	char *captures[] = {trial_record_awkward(subject), NULL};
	struct report_plan plan = {.cut.to_ns = INT64_MAX};

	*vec_add(&plan.outputs) = (struct output){.sink = subject->plugin, .path = path};

	int status =
		!*captures || output_check(plan.outputs.at) < 0 ? -1 : series_open(&plan, &series);

	/* A folder is never rewritten. */
	for (int i = 0; i < (subject->plugin->sink.flags & GPUPROF_SINK_FOLDER ? 1 : 2) && !status;
	     i++)
		status = report_write(&plan, captures, 1, STDOUT_FILENO);
	if (status)
		trial_says(GPUPROF_VERDICT_PROBLEM, "not every window was written");
	series_close(&plan);
	report_plan_free(&plan);
	free(*captures);
	free(path);
}

const struct trial sink_trials[] = {
	{"write, of a run without records", try_empty},
	{"write, of every kind of record, absent figures and awkward names", try_everything},
	{"one window after another", try_series},
	{0},
};
