/* Adds the findings that compare the ranks of a job. */
#include "analysis/findings/job.h"

#include "analysis/collectives/collectives.h"
#include "analysis/findings/findings.h"

struct filed_verdict {
	struct verdict verdict;
	struct gpuprof_stack stack;
};

struct job_findings {
	struct filed_verdict hang, straggler, exposure, imbalance;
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

static int take_loop(void *context, const struct gpuprof_cell *row)
{
	struct loop_reading *reading = context;
	const struct gpuprof_table *table = reading->table;

	reading->loop = (struct job_loop){
		number_in(table, row, "period_ns"), number_in(table, row, "count"),
		number_in(table, row, "start_ns"), number_in(table, row, "end_ns")};
	return 0;
}

/* It reads the loop from its table, which a report from summaries has too. */
static void finish(const struct analysis *analysis, void *state)
{
	const struct match *match = collectives_match(analysis);
	struct loop_reading reading = {analysis_table(analysis, "iterations")};
	struct job_findings *all = state;

	file(analysis, &all->hang, *collectives_hang(analysis));
	if (!match->parts->count || !analysis_sees_all(analysis) || analysis->activity.sampled)
		return;
	analysis_rows(analysis, reading.table, take_loop, &reading);
	file(analysis, &all->straggler, verdict_on_straggler(match, &reading.loop));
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
