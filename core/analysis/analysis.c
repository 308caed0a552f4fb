/* Runs analysers over one pass of the records, and keeps their tables. */
#include "analysis/analysis.h"

#include "base/log.h"
#include "pipeline/relay.h"

/* Lists a batch as the analysers of sums get it in windows that add up. */
static void choose_counted(struct analysis *analysis, const struct gpuprof_record *const *records,
			   size_t count)
{
	analysis->counted.count = 0;
	vec_reserve(&analysis->unclipped, count);
	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *record = records[i];

		if (record->flags & GPUPROF_CONTINUES)
			continue;
		if (record->duration_ns != record->whole_ns) {
			analysis->unclipped.at[i] = *record;
			analysis->unclipped.at[i].duration_ns = record->whole_ns;
			record = &analysis->unclipped.at[i];
		}
		*vec_add(&analysis->counted) = record;
	}
}

static void feed_one(struct analysis *analysis, size_t index, analyser_feed_fn feed,
		     const struct gpuprof_record *const *records, size_t count)
{
	if (!feed)
		return;
	if (analysis->analysers[index]->sums && analysis->pipeline->cut.adds_up)
		feed(analysis->states.at[index], analysis->counted.at, analysis->counted.count);
	else
		feed(analysis->states.at[index], records, count);
}

static bool uses_activity(const struct analyser *analyser)
{
	return analyser->follow || analyser->needs;
}

/* This half of the work may be another thread's. */
static void feed_activity(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct analysis *analysis = context;

	activity_feed(&analysis->activity, records, count);
	for (size_t i = 0; analysis->analysers[i]; i++) {
		const struct analyser *analyser = analysis->analysers[i];

		if (!uses_activity(analyser) ||
		    (analyser->needs && !(analyser->needs & analysis->activity.holds)))
			continue;
		feed_one(analysis, i, analyser->feed, records, count);
		if (analyser->follow)
			analyser->follow(analysis->states.at[i], &analysis->activity);
	}
}

static void feed_apart(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct analysis *analysis = context;

	for (size_t i = 0; analysis->analysers[i]; i++)
		feed_one(analysis, i, analysis->analysers[i]->feed_apart, records, count);
}

static void feed_gap(void *context, const struct gpuprof_record *const *records, size_t count)
{
	gaps_take(&((struct analysis *)context)->activity.gaps, records[0]);
}

/* The gaps are the activity's, and so its thread's. */
static void send_gap(void *context, const struct gpuprof_record *record)
{
	struct analysis *analysis = context;

	/* A pause is known by its start, so of the selection so far only the end can reach one. */
	if (!analysis->has_pauses && record->kind == GPUPROF_GAP &&
	    strcmp(record->label->name, GPUPROF_GAP_BUDGET) != 0) {
		analysis->has_pauses = true;
		periods_add(&analysis->selected_spells, record->start_ns,
			    analysis->selection.until_ns);
	}
	relay_send(analysis->relay, feed_gap, NULL, &record, 1);
}

/* Adds what the batch's spans add to the selection. */
static void extend_spells(struct analysis *analysis, const struct gpuprof_record *const *records,
			  size_t count)
{
	period_vec *spells = &analysis->selected_spells;
	int64_t until_ns = analysis->selection.until_ns;

	for (size_t i = 0; i < count; i++) {
		const int64_t start_ns = records[i]->start_ns;
		const int64_t end_ns = start_ns + records[i]->duration_ns;

		if (records[i]->kind != GPUPROF_SPAN || end_ns <= until_ns)
			continue;
		if (!spells->count || start_ns > spells->at[spells->count - 1].end_ns)
			vec_add(spells)->start_ns = MAX(start_ns, until_ns);
		spells->at[spells->count - 1].end_ns = until_ns = end_ns;
	}
}

static int feed(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct analysis *analysis = context;

	analysis->records += count;
	if (analysis->pipeline->cut.range && analysis->has_pauses)
		extend_spells(analysis, records, count);
	for (size_t i = 0; analysis->pipeline->cut.range && i < count; i++) {
		if (records[i]->kind == GPUPROF_SPAN)
			coverage_add(&analysis->selection, records[i]);
	}
	if (analysis->pipeline->cut.adds_up)
		choose_counted(analysis, records, count);
	relay_send(analysis->relay, feed_activity, feed_apart, records, count);
	for (size_t i = 0; analysis->analysers[i]; i++) {
		if (!uses_activity(analysis->analysers[i]))
			feed_one(analysis, i, analysis->analysers[i]->feed, records, count);
	}
	return analysis->tap ? analysis->tap(analysis->tap_context, records, count) : 0;
}

void analysis_insert_table(struct analysis *analysis, size_t place, const struct table *table,
			   void *state)
{
	vec_reserve(&analysis->bound, analysis->bound.count + 1);
	memmove(&analysis->bound.at[place + 1], &analysis->bound.at[place],
		(analysis->bound.count++ - place) * sizeof(*analysis->bound.at));
	analysis->bound.at[place] = (struct bound_table){*table, state};
	analysis->tables.count = 0;
	vec_each (bound, &analysis->bound)
		*vec_add(&analysis->tables) = &bound->table.public;
	*vec_add(&analysis->tables) = NULL;
}

void analysis_add_tables(struct analysis *analysis, const struct table *tables, size_t count,
			 void *state)
{
	for (size_t i = 0; i < count; i++)
		analysis_insert_table(analysis, analysis->bound.count, &tables[i], state);
}

static void finish(struct analysis *analysis, const struct analyser *analyser, void *state)
{
	const size_t first = analysis->bound.count;

	if (analyser->finish)
		analyser->finish(analysis, state);
	analysis_add_tables(analysis, analyser->tables, analyser->table_count, state);
	for (size_t i = first; analyser->adapt && i < analysis->bound.count; i++)
		analyser->adapt(state, &analysis->bound.at[i].table.public);
}

void analysis_start(struct analysis *analysis, struct pipeline *pipeline,
		    const struct analyser *const *chosen)
{
	*analysis = (struct analysis){.pipeline = pipeline, .analysers = chosen};
	analysis->activity.process_count = pipeline->source->processes.count;
	for (size_t i = 0; chosen[i]; i++) {
		*vec_add(&analysis->states) = xcalloc(1, chosen[i]->state_size);
		if (chosen[i]->start)
			chosen[i]->start(analysis, analysis->states.at[i]);
	}
}

int64_t analysis_recorded_ns(const struct analysis *analysis, const period_vec *unrecorded)
{
	const int64_t end_ns = pipeline_window_ns(analysis->pipeline);
	int64_t selected_ns = analysis->selection.total_ns;

	if (!analysis->pipeline->cut.range)
		return end_ns - periods_within(unrecorded, (struct period){0, end_ns});
	vec_each (spell, &analysis->selected_spells)
		selected_ns -= periods_within(unrecorded, *spell);
	return selected_ns;
}

void analysis_finish(struct analysis *analysis, analysis_step_fn step, void *context)
{
	struct pipeline *pipeline = analysis->pipeline;
	const struct cut *cut = &pipeline->cut;
	const int64_t end_ns = pipeline_window_ns(pipeline);
	struct activity *activity = &analysis->activity;

	gaps_finish(&activity->gaps, pipeline);
	activity_finish(activity, end_ns);
	analysis->window_ns = analysis_recorded_ns(analysis, &activity->unrecorded);
	analysis->traced_ns = cut->range ? analysis->window_ns : end_ns - activity->untraced_ns;
	if (!analysis->records && pipeline->source->blocks.count && cut->match &&
	    !pipeline->narrowed && !cut->of_series)
		source_warn(pipeline->source, "no name in the cut matches '%s'", cut->match);
	for (size_t i = 0; analysis->analysers[i]; i++) {
		finish(analysis, analysis->analysers[i], analysis->states.at[i]);
		if (step)
			step(analysis, context);
	}
}

void analysis_run(struct analysis *analysis, struct pipeline *pipeline,
		  const struct analyser *const *chosen, gpuprof_batch_fn tap, void *tap_context)
{
	analysis_start(analysis, pipeline, chosen);
	analysis->tap = tap;
	analysis->tap_context = tap_context;
	gaps_listen(&analysis->activity.gaps, pipeline);
	analysis->has_pauses = analysis->activity.gaps.any;
	progress_begin("reading");
	/* A running program needs the processors more, and `counted` is of the latest batch. */
	analysis->relay = relay_open(pipeline->source, analysis, !pipeline->cut.of_series);
	pipeline->on_gap = send_gap;
	pipeline->gap_context = analysis;
	pipeline_read(pipeline, 0, INT64_MAX, feed, analysis);
	relay_close(analysis->relay);
	progress_end();
	analysis_finish(analysis, NULL, NULL);
}

const struct gpuprof_table *analysis_table(const struct analysis *analysis, const char *name)
{
	const struct gpuprof_table *const *table = analysis->tables.at;

	while (*table && strcmp((*table)->name, name) != 0)
		table++;
	return *table;
}

void *analysis_state(const struct analysis *analysis, const struct analyser *analyser)
{
	size_t index = 0;

	while (analysis->analysers[index] != analyser)
		index++;
	return analysis->states.at[index];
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
		if (analysis->analysers[i]->free)
			analysis->analysers[i]->free(analysis->states.at[i]);
		free(analysis->states.at[i]);
	}
	activity_free(&analysis->activity);
	vec_free(&analysis->selected_spells);
	vec_free(&analysis->unclipped);
	vec_free(&analysis->counted);
	vec_free(&analysis->states);
	vec_free(&analysis->bound);
	vec_free(&analysis->tables);
}
