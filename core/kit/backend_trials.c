/* The contract of <gpuprof/backend.h>. */
#include "guest/clock.h"
#include "kit/trial.h"
#include "report/report.h"

#include <inttypes.h>
#include <unistd.h>

#define QUICK_NS (250 * NS_PER_MS)
#define CLOCK_SLACK_NS (10 * NS_PER_S)

static void try_check(const struct subject *subject)
{
	struct plugin *plugin = subject->plugin;
	const int64_t start_ns = clock_ns();
	const int status = plugin->backend.check ? plugin->backend.check(&plugin->host) : 0;
	const int64_t took_ns = clock_ns() - start_ns;

	trial_judge_return(plugin, status);
	trial_judge_leftovers();
	if (status && !plugin->failure)
		trial_says(GPUPROF_VERDICT_PROBLEM, "it refused without a reason; use host->fail");
	if (took_ns > QUICK_NS)
		trial_says(GPUPROF_VERDICT_OK, "it took %" PRId64 " ms, which every run waits for",
			   took_ns / NS_PER_MS);

	const char *obstacle = status ? plugin_failure(plugin, status)
				      : registry_obstacle(subject->plugins, plugin);

	if (obstacle)
		trial_says(GPUPROF_VERDICT_NOTE, "it cannot run here, so no run is tried: %s",
			   obstacle);
}

const struct trial check_trial = {"check", try_check};

/* The plugin's own, while watched_prepare stands in its place. */
static int (*prepare)(const struct gpuprof_host *host, const struct gpuprof_launch *launch);

static int watched_prepare(const struct gpuprof_host *host, const struct gpuprof_launch *launch)
{
	const int status = prepare(host, launch);

	trial_judge_return(CONTAINER_OF(host, struct plugin, host), status);
	trial_judge_leftovers();
	return status;
}

struct review {
	const struct plugin *plugin;
	uint64_t records;
};

static int review_records(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct review *review = context;

	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_label *label = records[i]->label;

		review->records += strcmp(label->backend, review->plugin->name) == 0;
		if (!*label->backend || !*label->name)
			trial_says(GPUPROF_VERDICT_PROBLEM,
				   "a record has no label, or one without a name");
	}
	return 0;
}

static void review_capture(const struct subject *subject, char *path, int64_t start_ns)
{
	const struct report_plan whole = {.cut.to_ns = INT64_MAX};
	const int64_t end_ns = clock_ns();
	struct review review = {subject->plugin};
	struct report report;

	if (report_open(&report, &whole, &path, 1) < 0) {
		trial_says(GPUPROF_VERDICT_PROBLEM, "the capture cannot be read");
		return;
	}
	vec_each (block, &report.source->blocks) {
		if (block->header.first_ns < start_ns - CLOCK_SLACK_NS ||
		    block->header.last_ns > end_ns + CLOCK_SLACK_NS)
			trial_says(
				GPUPROF_VERDICT_PROBLEM,
				"a record lies outside the run; times are ns of CLOCK_MONOTONIC");
	}
	pipeline_read(&report.pipeline, 0, INT64_MAX, review_records, &review);
	vec_each (warning, &report.source->warnings.values) {
		const char *text = map_key(*warning);
		char *of_sampler = xprintf("the %s ", subject->plugin->name);

		if (strncmp(text, of_sampler, strlen(of_sampler)) == 0 && strstr(text, " sampler "))
			trial_says(GPUPROF_VERDICT_PROBLEM, "%s", text);
		else if (!strstr(text, "nothing was recorded"))
			trial_says(GPUPROF_VERDICT_NOTE, "%s", text);
		free(of_sampler);
	}
	if (!review.records)
		trial_says(GPUPROF_VERDICT_NOTE, "no record has the backend '%s'%s",
			   subject->plugin->name,
			   subject->program ? "" : "; name a program that uses it after the path");
	trial_says(GPUPROF_VERDICT_OK, "%" PRIu64 " records", review.records);
	report_close(&report);
}

static void try_run(const struct subject *subject)
{
	static char *const idle[] = {"sleep", "0.3", NULL};
	struct plugin *plugin = subject->plugin;
	const struct value wanted = {.text = plugin->name, .origin = "check-plugin"};
	const int64_t start_ns = clock_ns();
	plugin_vec backends = {0};

	prepare = plugin->backend.prepare;
	plugin->backend.prepare = prepare ? watched_prepare : NULL;
	if (registry_choose_backends(subject->plugins, &wanted, &backends) < 0) {
		trial_says(GPUPROF_VERDICT_PROBLEM, "check refused at its second call");
		return;
	}

	char *path = trial_record(subject, &backends, subject->program ? subject->program : idle);

	if (path)
		review_capture(subject, path, start_ns);
	if (!subject->program && lseek(STDERR_FILENO, 0, SEEK_END) > 0)
		trial_says(GPUPROF_VERDICT_NOTE, "it wrote to standard error during a quiet run");
	free(path);
	vec_free(&backends);
}

static void take_device(const struct gpuprof_survey *survey, const char *selector, const char *name,
			const char *details)
{
	if (!selector || !name || !details)
		trial_says(GPUPROF_VERDICT_PROBLEM, "a device has NULL for one of its strings");
}

static void take_finding(const struct gpuprof_survey *survey, uint32_t verdict, const char *format,
			 ...)
{
	if (verdict > GPUPROF_VERDICT_PROBLEM)
		trial_says(GPUPROF_VERDICT_PROBLEM, "a finding has the unknown verdict %u",
			   verdict);
}

static void try_survey(struct plugin *plugin, int (*ask)(const struct gpuprof_host *host,
							 const struct gpuprof_survey *survey))
{
	static const struct gpuprof_survey survey = {sizeof(survey), take_device, take_finding};

	if (ask)
		trial_judge_return(plugin, ask(&plugin->host, &survey));
	else
		trial_says(GPUPROF_VERDICT_OK, "it has none");
}

static void try_list_devices(const struct subject *subject)
{
	try_survey(subject->plugin, subject->plugin->backend.list_devices);
}

static void try_doctor(const struct subject *subject)
{
	try_survey(subject->plugin, subject->plugin->backend.doctor);
}

const struct trial run_trial = {"a run", try_run, .runs_program = true};
const struct trial survey_trials[] = {
	{"list_devices", try_list_devices}, {"doctor", try_doctor}, {0}};
