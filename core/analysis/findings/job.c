/* Adds the findings that compare the ranks of a job. */
#include "analysis/findings/job.h"

#include "analysis/collectives/collectives.h"
#include "analysis/findings/findings.h"
#include "host/text.h"

#define LEAST_CRITICAL_SHARE 0.05

/* What a straggler makes of its own host's pause, and of the other hosts' waits. */
static const char *const symptoms[] = {"host-bound", "hidden-wait", "sync-every-launch", NULL};
static const char *const overlapping[] = {GPUPROF_CATEGORY_KERNEL, GPUPROF_CATEGORY_COLLECTIVE,
					  NULL};

struct filed_verdict {
	struct verdict verdict;
	struct gpuprof_stack stack;
};

struct job_findings {
	struct filed_verdict hang, straggler, exposure, imbalance;
	const char *explained[LENGTH(symptoms)];
};

static void file(const struct analysis *analysis, struct filed_verdict *filed,
		 struct verdict verdict)
{
	struct gpuprof_finding *finding = &filed->verdict.finding;

	*filed = (struct filed_verdict){
		verdict, {.location = &filed->verdict.site, .site = &filed->verdict.site}};
	finding->text = verdict.text;
	finding->stack = site_is_known(&verdict.site) ? &filed->stack : NULL;
	if (verdict.text)
		findings_add(analysis, finding);
}

struct loop_reading {
	const struct gpuprof_table *table;
	struct job_loop loop;
};

static int64_t number_in(const struct gpuprof_table *table, const struct gpuprof_cell *row,
			 const char *name)
{
	const size_t index = table_column(table, name);

	return index < table->column_count && row[index].present ? MAX(row[index].as.integer, 0)
								 : 0;
}

/* That of a summary may be forged. */
static bool is_possible(const struct job_loop *loop)
{
	return loop->count && loop->count < TIME_LIMIT &&
	       loop->period_ns < TIME_LIMIT / loop->count && loop->start_ns < TIME_LIMIT &&
	       loop->end_ns < TIME_LIMIT;
}

/* The other findings predict from the steady step too. */
static int take_loop(void *context, const struct gpuprof_cell *row)
{
	struct loop_reading *reading = context;
	const struct gpuprof_table *table = reading->table;
	const struct job_loop loop = {
		number_in(table, row, "steady_ns"), number_in(table, row, "count"),
		number_in(table, row, "start_ns"), number_in(table, row, "end_ns")};

	if (is_possible(&loop))
		reading->loop = loop;
	return 0;
}

struct path_reading {
	const struct gpuprof_table *table;
	double whole_ns, kernels_ns;
};

static int take_path(void *context, const struct gpuprof_cell *row)
{
	struct path_reading *reading = context;
	const struct gpuprof_cell *category = &row[table_column(reading->table, "category")];
	const double ns = (double)number_in(reading->table, row, "critical_ns");

	reading->whole_ns += ns;
	if (category->present && text_find(category->as.text, overlapping) >= 0)
		reading->kernels_ns += ns;
	return 0;
}

/* If the step hardly waits for any kernel, it gains nothing when they overlap. */
static bool waits_for_kernels(const struct analysis *analysis)
{
	struct path_reading reading = {analysis_table(analysis, "critical_path")};

	analysis_rows(analysis, reading.table, take_path, &reading);
	return reading.kernels_ns >= reading.whole_ns * LEAST_CRITICAL_SHARE;
}

/* One that costs far more than the straggler would remain without it. */
static bool is_symptom(const struct verdict *straggler, const struct gpuprof_table *table,
		       const struct gpuprof_cell *row)
{
	const struct gpuprof_cell *id = &row[table_column(table, "id")];
	const int64_t in_step_ns =
		straggler->finding.step_cost_ns ? number_in(table, row, "step_cost_ns") : 0;
	const int64_t cost_ns = in_step_ns ? in_step_ns : number_in(table, row, "cost_ns");
	const int64_t delay_ns =
		in_step_ns ? straggler->finding.step_cost_ns : straggler->finding.cost_ns;

	return straggler->text && id->present && text_find(id->as.text, symptoms) >= 0 &&
	       delay_ns >= cost_ns / 2;
}

bool job_explains(const struct analysis *analysis, const struct gpuprof_cell *row)
{
	const struct job_findings *all = analysis_state(analysis, &job_analyser);

	return is_symptom(&all->straggler.verdict, analysis_table(analysis, "findings"), row);
}

struct symptom_reading {
	const struct gpuprof_table *table;
	const struct verdict *straggler;
	bool found[LENGTH(symptoms)];
};

static int take_symptom(void *context, const struct gpuprof_cell *row)
{
	struct symptom_reading *reading = context;
	const char *id = row[table_column(reading->table, "id")].as.text;

	if (is_symptom(reading->straggler, reading->table, row))
		reading->found[text_find(id, symptoms)] = true;
	return 0;
}

static void file_straggler(const struct analysis *analysis, struct job_findings *all,
			   struct verdict verdict)
{
	struct symptom_reading reading = {analysis_table(analysis, "findings"), &verdict};
	size_t count = 0;

	analysis_rows(analysis, reading.table, take_symptom, &reading);
	for (size_t i = 0; symptoms[i]; i++) {
		if (reading.found[i])
			all->explained[count++] = symptoms[i];
	}
	verdict.finding.explains = all->explained;
	file(analysis, &all->straggler, verdict);
}

/* It reads the loop from its table, which a report from summaries has too. */
static void finish(const struct analysis *analysis, void *state)
{
	const struct match *match = collectives_match(analysis);
	struct loop_reading reading = {analysis_table(analysis, "iterations")};
	struct job_findings *all = state;

	file(analysis, &all->hang, *collectives_hang(analysis));
	if (!match->parts->count || !analysis_sees_all(analysis) ||
	    activity_is_partial(&analysis->activity))
		return;
	analysis_rows(analysis, reading.table, take_loop, &reading);
	file_straggler(analysis, all, verdict_on_straggler(match, &reading.loop));
	if (waits_for_kernels(analysis))
		file(analysis, &all->exposure, verdict_on_exposure(match, &reading.loop));
	/* A straggler with more work is the same cause, and says more. */
	if (!all->straggler.verdict.text)
		file(analysis, &all->imbalance,
		     verdict_on_imbalance(match->parts, analysis->window_ns));
}

static void release(void *state)
{
	struct job_findings *all = state;

	free(all->straggler.verdict.text);
	free(all->exposure.verdict.text);
	free(all->imbalance.verdict.text);
}

const struct analyser job_analyser = {sizeof(struct job_findings), .finish = finish,
				      .free = release};
