/* The contract of <gpuprof/sink.h>. */
#include "guest/clock.h"
#include "kit/trial.h"
#include "report/report.h"

#include <fcntl.h>
#include <gpuprof/recorder.h>
#include <sys/stat.h>
#include <unistd.h>

#define LONG_NAME_SIZE 10000
#define UNKNOWN_KIND 99

static void write_awkward_spans(const struct gpuprof_recorder *recorder, struct gpuprof_entry entry)
{
	static char long_name[LONG_NAME_SIZE];
	const char *const names[] = {"plain",	 "%s%n%s%n", "\"a\",\t<b>\\\n",
				     "\xff\xfe", "",	     long_name};

	memset(long_name, 'x', sizeof(long_name) - 1);
	for (size_t i = 0; i < LENGTH(names); i++) {
		entry.label = recorder->label("trial", GPUPROF_CATEGORY_KERNEL, names[i]);
		recorder->write(&entry);
	}
	entry.label = recorder->label("trial", "new", "untimed");
	entry.flags = GPUPROF_UNTIMED;
	entry.duration_ns = 0;
	entry.status = recorder->text("FAILED");
	recorder->write(&entry);
}

/* A sampler that writes what a careless sink trips over. */
static int sample_everything(const struct gpuprof_host *host,
			     const struct gpuprof_sampling *sampling)
{
	const struct gpuprof_recorder *recorder = sampling->recorder;
	const struct gpuprof_entry_attribute attribute = {recorder->text("size"),
							  GPUPROF_ATTRIBUTE_UINT, 1};
	static const uint16_t kinds[] = {GPUPROF_COUNTER, GPUPROF_MESSAGE, UNKNOWN_KIND};
	struct gpuprof_entry entry = {.size = sizeof(entry),
				      .kind = GPUPROF_SPAN,
				      .duration_ns = 1000,
				      .attributes = &attribute,
				      .attribute_count = 1};

	while (sampling->wait(sampling, NS_PER_S))
		;
	entry.start_ns = clock_ns();
	write_awkward_spans(recorder, entry);
	recorder->range_push(recorder->label("trial", GPUPROF_CATEGORY_HOST, "range"));
	entry.range = recorder->current_range();
	entry.track = recorder->track(recorder->device("0", "Trial device"), "queue");
	write_awkward_spans(recorder, entry);
	recorder->range_pop();
	entry.label = recorder->counter_label("trial", "other", "W");
	for (size_t i = 0; i < LENGTH(kinds); i++) {
		entry.kind = kinds[i];
		entry.text = kinds[i] == GPUPROF_MESSAGE ? "a message\n" : NULL;
		recorder->write(&entry);
	}
	return 0;
}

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

/* Returns the size of what the sink wrote. */
static off_t try_write(const struct subject *subject, const plugin_vec *backends)
{
	static char *const command[] = {"true", NULL};
	char *capture = trial_record(subject, backends, command);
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
	try_write(subject, &(const plugin_vec){0});
}

static void try_everything(const struct subject *subject)
{
	struct plugin sampler = {.name = "trial",
				 .section = &(const struct section){.name = "trial"},
				 .backend.sample = sample_everything};
	struct plugin *backends[] = {&sampler};

	if (!try_write(subject, &(const plugin_vec){backends, 1, 1}))
		trial_says(GPUPROF_VERDICT_NOTE, "it wrote nothing to report->out");
}

const struct trial sink_trials[] = {
	{"write, of a run without records", try_empty},
	{"write, of every kind of record, absent figures and awkward names", try_everything},
	{0},
};
