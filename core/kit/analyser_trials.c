/* The contract of <gpuprof/analyser.h>. */
#include "base/log.h"
#include "kit/trial.h"
#include "report/report.h"

/* The plugin's own, while the watching ones stand in their place. */
static struct gpuprof_analyser real;

static int watched_feed(const struct gpuprof_host *host, void *state,
			const struct gpuprof_record *const *records, size_t count)
{
	const int status = real.feed(host, state, records, count);

	trial_judge_return(CONTAINER_OF(host, struct plugin, host), status);
	return status;
}

static int watched_finish(const struct gpuprof_host *host, void *state,
			  const struct gpuprof_analysis *analysis)
{
	const int status = real.finish(host, state, analysis);

	trial_judge_return(CONTAINER_OF(host, struct plugin, host), status);
	return status;
}

struct harvest {
	size_t rows, findings;
};

static int count_row(void *count, const struct gpuprof_cell *row)
{
	++*(size_t *)count;
	return 0;
}

static struct harvest analyse(const struct subject *subject, char *capture, bool with_plugin)
{
	struct plugin *plugin = subject->plugin;
	const struct report_plan plan = {.cut.to_ns = INT64_MAX,
					 .analysers = {&plugin, with_plugin, 1}};
	char *failed = xprintf("the %s analyser failed", plugin->name);
	struct harvest harvest = {0};
	struct report report;

	if (report_open(&report, &plan, &capture, 1) < 0)
		log_fatal("the capture cannot be read");
	vec_each (warning, &report.source->warnings.values) {
		const char *text = map_key(*warning);

		if (strncmp(text, failed, strlen(failed)) == 0)
			trial_says(GPUPROF_VERDICT_PROBLEM, "%s", text);
	}
	for (const struct gpuprof_table *const *table = report.public.tables; *table; table++) {
		if ((*table)->flags & GPUPROF_TABLE_ADDED)
			analysis_rows(&report.analysis, *table, count_row, &harvest.rows);
	}
	analysis_rows(&report.analysis, analysis_table(&report.analysis, "findings"), count_row,
		      &harvest.findings);
	report_close(&report);
	free(failed);
	return harvest;
}

/* It frees `capture`. */
static void try_capture(const struct subject *subject, char *capture)
{
	struct gpuprof_analyser *analyser = &subject->plugin->analyser;

	if (!capture)
		return;
	real = *analyser;
	analyser->feed = real.feed ? watched_feed : NULL;
	analyser->finish = watched_finish;

	const struct harvest without = analyse(subject, capture, false);
	const struct harvest first = analyse(subject, capture, true);
	const struct harvest second = analyse(subject, capture, true);

	if (first.rows != second.rows || first.findings != second.findings)
		trial_says(GPUPROF_VERDICT_PROBLEM,
			   "a second report of the same run differs; keep everything in the state");
	trial_says(GPUPROF_VERDICT_OK, "%zu rows, %zu findings", first.rows,
		   first.findings - without.findings);
	free(capture);
}

static void try_empty(const struct subject *subject)
{
	try_capture(subject, trial_record_empty(subject));
}

static void try_everything(const struct subject *subject)
{
	try_capture(subject, trial_record_awkward(subject));
}

/* With the backends that `run` would choose. */
static void try_program(const struct subject *subject)
{
	plugin_vec backends = {0};

	if (!subject->program) {
		trial_says(GPUPROF_VERDICT_OK, "none was named after the path");
		return;
	}
	registry_choose_backends(subject->plugins, &(struct value){.text = "auto"}, &backends);
	try_capture(subject, trial_record(subject, &backends, subject->program));
	vec_free(&backends);
}

const struct trial analyser_trials[] = {
	{"analysis of a run without records", try_empty},
	{"analysis of every kind of record, absent figures and awkward names", try_everything},
	{"analysis of your program", try_program, .runs_program = true},
	{0},
};
