#include "analysis/analysis.h"

#include "base/log.h"

/* In the order in which their tables are shown. Health comes late, to have every warning. */
static const struct analyser *const analysers[] = {
	&run_analyser,	  &tally_analyser, &breakdown_analyser, &device_analyser, &counter_analyser,
	&buffer_analyser, &error_analyser, &overhead_analyser,	&health_analyser, &listing_analyser,
};

static int feed(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct analysis *analysis = context;

	analysis->records += count;
	for (size_t i = 0; analysis->pipeline->cut.range && i < count; i++) {
		if (records[i]->kind == GPUPROF_SPAN)
			coverage_add(&analysis->selection, records[i]);
	}
	for (size_t i = 0; i < LENGTH(analysers); i++) {
		if (analysers[i]->feed)
			analysers[i]->feed(analysis->states.at[i], records, count);
	}
	return 0;
}

static void finish(struct analysis *analysis, const struct analyser *analyser, void *state)
{
	if (analyser->finish)
		analyser->finish(analysis, state);
	for (size_t i = 0; i < analyser->table_count; i++) {
		struct bound_table *bound = vec_add(&analysis->bound);

		*bound = (struct bound_table){analyser->tables[i], state};
		if (analyser->adapt)
			analyser->adapt(state, &bound->table.public);
	}
}

void analysis_run(struct analysis *analysis, struct pipeline *pipeline)
{
	const struct cut *cut = &pipeline->cut;

	*analysis = (struct analysis){.pipeline = pipeline};
	for (size_t i = 0; i < LENGTH(analysers); i++)
		*vec_add(&analysis->states) = xcalloc(1, analysers[i]->state_size);
	progress_begin("reading");
	pipeline_read(pipeline, 0, INT64_MAX, feed, analysis);
	progress_end();
	analysis->window_ns =
		cut->range ? analysis->selection.total_ns : pipeline_window_ns(pipeline);
	if (!analysis->records && pipeline->source->blocks.count && cut->match)
		source_warn(pipeline->source, "no name in the cut matches '%s'", cut->match);

	for (size_t i = 0; i < LENGTH(analysers); i++)
		finish(analysis, analysers[i], analysis->states.at[i]);
	vec_each (bound, &analysis->bound)
		*vec_add(&analysis->tables) = &bound->table.public;
	*vec_add(&analysis->tables) = NULL;
}

int analysis_rows(const struct analysis *analysis, const struct gpuprof_table *table,
		  gpuprof_row_fn each, void *context)
{
	const struct bound_table *bound =
		CONTAINER_OF(table, const struct bound_table, table.public);

	return bound->table.rows(analysis, bound->state, each, context);
}

void analysis_free(struct analysis *analysis)
{
	for (size_t i = 0; i < analysis->states.count; i++) {
		if (analysers[i]->free)
			analysers[i]->free(analysis->states.at[i]);
		free(analysis->states.at[i]);
	}
	vec_free(&analysis->states);
	vec_free(&analysis->bound);
	vec_free(&analysis->tables);
}

const char *const *analysis_table_names(void)
{
	static VEC(const char *) names;

	if (!names.count) {
		for (size_t i = 0; i < LENGTH(analysers); i++) {
			for (size_t j = 0; j < analysers[i]->table_count; j++)
				*vec_add(&names) = analysers[i]->tables[j].public.name;
		}
		*vec_add(&names) = NULL;
	}
	return names.at;
}
