/* The tables of the main loop. */
#include "analysis/iterations/iterations.h"
#include "analysis/tables/tables.h"

#include "analysis/iterations/slow_causes.h"
#include "analysis/iterations/untraced.h"
#include "analysis/stats/estimates.h"
#include "base/log.h"
#include "host/text.h"

static void start(const struct analysis *analysis, void *state)
{
	search_start(&((struct iterations *)state)->search, analysis->pipeline);
}

static void feed(void *state, const struct gpuprof_record *const *records, size_t count)
{
	marks_feed(&((struct iterations *)state)->search.marks, records, count);
}

static void follow(void *state, const struct activity *activity)
{
	search_follow(&((struct iterations *)state)->search, activity);
}

static void finish(const struct analysis *analysis, void *state)
{
	static const struct analyser *const analysers[] = {&tally_analyser, &idle_analyser, NULL};
	struct iterations *iterations = state;
	const struct loop *loop = &iterations->search.loops.main;
	struct iteration usual = {0};

	loops_finish(&iterations->search.loops, pipeline_window_ns(analysis->pipeline));
	if (loop->count) {
		const struct gpuprof_track *track =
			analysis->pipeline->source->catalog.tracks.values.at[loop->track];

		iterations->device = track->device;
		iterations->process = track->process;
		usual = loop->list.at[loop->representative - 1];
		for (size_t kind = 0; kind < RECURRING_KINDS; kind++)
			iterations->recurrences[kind] = recurrence_find(loop, kind);
	} else if (analysis->activity.gaps.of_budget && analysis->activity.gaps.has_stretches &&
		   analysis_sees_all(analysis) && !analysis->pipeline->cut.of_series) {
		source_warn(analysis->pipeline->source,
			    "the budget's stretches show no loop, but they would miss a step that "
			    "repeats a few kernels hundreds of times; run without one to be sure");
	}
	pipeline_narrow(&iterations->window, analysis->pipeline, usual.start_ns,
			usual.start_ns + usual.duration_ns);
	iterations->window.cut.peer_of = iterations->search.by_rank ? iterations->process : NULL;
	analysis_run(&iterations->part, &iterations->window, analysers, NULL, NULL);
}

static const struct gpuprof_column summary_columns[] = {
	{"period_ns", GPUPROF_TYPE_NS},
	{"count", GPUPROF_TYPE_COUNT},
	{"confidence", GPUPROF_TYPE_REAL},
	{"spread", GPUPROF_TYPE_REAL},
	{"start_ns", GPUPROF_TYPE_NS},
	{"end_ns", GPUPROF_TYPE_NS},
	{"representative", GPUPROF_TYPE_INTEGER},
	{"slow_count", GPUPROF_TYPE_COUNT},
	{"listed", GPUPROF_TYPE_COUNT},
	{"commands", GPUPROF_TYPE_COUNT},
	{"busy_ns", GPUPROF_TYPE_NS},
	{"min_ns", GPUPROF_TYPE_NS},
	{"p50_ns", GPUPROF_TYPE_NS},
	{"mean_ns", GPUPROF_TYPE_NS},
	{"max_ns", GPUPROF_TYPE_NS},
	{"inner_period_ns", GPUPROF_TYPE_NS},
	{"inner_count", GPUPROF_TYPE_COUNT},
	{"first_command", GPUPROF_TYPE_TEXT},
	{"device", GPUPROF_TYPE_TEXT},
	{"key", GPUPROF_TYPE_TEXT},
	{"steady_ns", GPUPROF_TYPE_NS},
	{"slow_ns", GPUPROF_TYPE_NS},
	{"warm_up_count", GPUPROF_TYPE_COUNT},
	{"drifts", GPUPROF_TYPE_BOOL},
	{"doubt", GPUPROF_TYPE_TEXT},
	{"traced_count", GPUPROF_TYPE_COUNT},
	{"count_low", GPUPROF_TYPE_COUNT},
	{"count_high", GPUPROF_TYPE_COUNT},
	{"untraced_period_ns", GPUPROF_TYPE_NS},
};

double iterations_share(const struct iterations *iterations)
{
	const struct loops *loops = &iterations->search.loops;
	const struct extent *loop = &loops->main.covered, *whole = &loops->whole;

	return whole->kernels ? (double)loop->kernels / (double)whole->kernels
			      : (double)loop->steps / (double)MAX(whole->steps, 1);
}

/* Why the loop may not be the program's step, or NULL. */
static const char *doubt_of(const struct iterations *iterations, bool in_stretches)
{
	const struct loop *loop = &iterations->search.loops.main;

	if (iterations->search.loops.only_marks)
		return NULL;
	if (iterations_share(iterations) < 0.5)
		return "most of the run's kernels are outside it";
	if (loop->pattern.mark)
		return NULL;
	if (loop->pattern.layer)
		return "it runs inside a single forward pass, as a layer does";
	if (loop->pattern.in_one_step)
		return "it runs inside a single range that is named as a step";
	if (loop->pattern.sweep && in_stretches)
		return "it is a few kernels without a wait, and a budget's stretches would miss a "
		       "long loop around them";
	if (loop->count < 5)
		return "it repeats only a few times";
	return loop->usual * 2 < loop->measured && loop_confidence(loop) < 0.45
		       ? "its rounds differ both in their commands and in their length"
		       : NULL;
}

static bool knows_busy(const struct analysis *analysis, const struct iterations *iterations)
{
	const struct activity *activity = &analysis->activity;

	return activity_knows_gaps(activity, activity->devices.at[iterations->device->id]);
}

static int summary_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
			void *context)
{
	const struct iterations *iterations = state;
	const struct loop *loop = &iterations->search.loops.main;
	const struct pattern *pattern = &loop->pattern;

	if (!loop->count)
		return 0;

	const struct gpuprof_label *opener = iterations->search.labels.at[pattern->opener];
	const struct process_gaps *gaps = gaps_of(&analysis->activity.gaps, iterations->process);
	const struct untraced untraced =
		untraced_estimate(loop, loop->of_one_track ? NULL : gaps, opener->backend);
	const struct estimate estimate = {.unseen = untraced.count};
	const struct gpuprof_cell cells[LENGTH(summary_columns)] = {
		cell_number((uint64_t)llround(loop_period_ns(loop))),
		cell_count(loop->count, &estimate),
		cell_real(loop_confidence(loop)),
		cell_real(loop_spread(loop)),
		cell_number((uint64_t)loop->start_ns),
		cell_number((uint64_t)loop->end_ns),
		cell_number(loop->representative),
		cell_number(loop->slow),
		cell_number(loop->list.count),
		cell_number(pattern->length),
		cell_if(knows_busy(analysis, iterations),
			(uint64_t)loop->busy_ns / (loop->measured - loop->slow)),
		cell_number((uint64_t)loop->min_ns),
		cell_number((uint64_t)loop->median_ns),
		cell_number((uint64_t)loop->total_ns / loop->measured),
		cell_number((uint64_t)loop->max_ns),
		cell_if(pattern->inner_count, (uint64_t)pattern->inner_ns),
		cell_if(pattern->inner_count, pattern->inner_count),
		cell_text(opener->name),
		cell_text(iterations->device->name),
		cell_text(iterations->device->key),
		cell_number((uint64_t)llround(loop_steady_ns(loop))),
		cell_number((uint64_t)loop->slow_total_ns),
		cell_number(loop->warm_up),
		cell_number(pattern->drifts),
		cell_text(doubt_of(iterations, gaps_sampling(gaps, opener->backend))),
		cell_if(gaps_sampling(gaps, opener->backend), loop->count),
		cell_count_low(loop->count, &estimate),
		cell_count_high(loop->count, &estimate),
		cell_if(untraced.period_ns > 0, (uint64_t)MIN(untraced.period_ns, 0x1p62)),
	};

	return each(context, cells);
}

static const struct gpuprof_column list_columns[] = {
	{"iteration", GPUPROF_TYPE_INTEGER}, {"start_ns", GPUPROF_TYPE_NS},
	{"duration_ns", GPUPROF_TYPE_NS},    {"commands", GPUPROF_TYPE_COUNT},
	{"busy_ns", GPUPROF_TYPE_NS},	     {"representative", GPUPROF_TYPE_BOOL},
	{"slow", GPUPROF_TYPE_BOOL},
};

static int list_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
		     void *context)
{
	const struct iterations *iterations = state;
	const struct loop *loop = &iterations->search.loops.main;
	int status = 0;

	for (size_t i = 0; i < loop->list.count && !status; i++) {
		const struct iteration *iteration = &loop->list.at[i];
		const struct gpuprof_cell cells[LENGTH(list_columns)] = {
			cell_number(i + 1),
			cell_number((uint64_t)iteration->start_ns),
			cell_number((uint64_t)iteration->duration_ns),
			cell_number(iteration->commands),
			cell_if(knows_busy(analysis, iterations), (uint64_t)iteration->busy_ns),
			cell_number(i + 1 == loop->representative),
			cell_number(iteration->duration_ns > loop->slow_ns),
		};

		status = each(context, cells);
	}
	return status;
}

static const struct gpuprof_column slow_columns[] = {
	{"iteration", GPUPROF_TYPE_INTEGER}, {"start_ns", GPUPROF_TYPE_NS},
	{"duration_ns", GPUPROF_TYPE_NS},    {"excess_ns", GPUPROF_TYPE_NS},
	{"difference", GPUPROF_TYPE_TEXT},
};

static int slow_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
		     void *context)
{
	struct iterations *iterations = state;
	const struct loop *loop = &iterations->search.loops.main;
	int status = 0;

	for (size_t i = 0; loop->count && i < MIN(loop->slow, LOOP_SLOWEST) && !status; i++) {
		const struct iteration *slow = &loop->slowest[i].iteration;
		const struct iteration *usual = &loop->list.at[loop->representative - 1];

		if (!iterations->differences[i])
			iterations->differences[i] =
				slow_causes_describe(analysis, slow, usual, iterations->device);

		const struct gpuprof_cell cells[LENGTH(slow_columns)] = {
			cell_number(loop->slowest[i].number),
			cell_number((uint64_t)slow->start_ns),
			cell_number((uint64_t)slow->duration_ns),
			cell_number((uint64_t)(slow->duration_ns - loop->median_ns)),
			cell_text(iterations->differences[i]),
		};

		status = each(context, cells);
	}
	return status;
}

static const struct gpuprof_column recurring_columns[] = {
	{"every", GPUPROF_TYPE_COUNT},	   {"count", GPUPROF_TYPE_COUNT},
	{"example", GPUPROF_TYPE_INTEGER}, {"excess_ns", GPUPROF_TYPE_NS},
	{"difference", GPUPROF_TYPE_TEXT},
};

static const char *describe_recurring(const struct analysis *analysis,
				      struct iterations *iterations, enum recurring kind)
{
	const struct loop *loop = &iterations->search.loops.main;
	char **text = &iterations->differences[LOOP_SLOWEST + kind];

	if (!*text)
		*text = slow_causes_describe(
			analysis, &loop->list.at[iterations->recurrences[kind].example],
			&loop->list.at[loop->representative - 1], iterations->device);
	return *text;
}

static int recurring_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
			  void *context)
{
	struct iterations *iterations = state;
	int status = 0;

	for (size_t kind = 0; kind < RECURRING_KINDS && !status; kind++) {
		const struct recurrence *found = &iterations->recurrences[kind];

		if (!found->every ||
		    (kind != RECURRING_SLOW &&
		     found->every == iterations->recurrences[RECURRING_SLOW].every))
			continue;

		const struct gpuprof_cell cells[LENGTH(recurring_columns)] = {
			cell_number(found->every),
			cell_number(found->count),
			cell_number(found->example + 1),
			cell_number((uint64_t)MAX(found->excess_ns, 0)),
			cell_text(describe_recurring(analysis, iterations, kind)),
		};

		status = each(context, cells);
	}
	return status;
}

static int tally_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
		      void *context)
{
	const struct analysis *part = &((const struct iterations *)state)->part;

	return analysis_rows(part, analysis_table(part, "tally"), each, context);
}

static int idle_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
		     void *context)
{
	const struct analysis *part = &((const struct iterations *)state)->part;

	return analysis_rows(part, analysis_table(part, "idle"), each, context);
}

static const struct gpuprof_column borrowed_columns[] = {{"name", GPUPROF_TYPE_TEXT}};

static void adapt(void *state, struct gpuprof_table *table)
{
	if (table->columns != borrowed_columns)
		return;

	const struct gpuprof_table *lender = analysis_table(
		&((const struct iterations *)state)->part, table->name + strlen("iterations_"));

	table->columns = lender->columns;
	table->column_count = lender->column_count;
}

static const struct gpuprof_column phase_columns[] = {
	{"phase", GPUPROF_TYPE_TEXT},	  {"start_ns", GPUPROF_TYPE_NS},
	{"duration_ns", GPUPROF_TYPE_NS}, {"period_ns", GPUPROF_TYPE_NS},
	{"count", GPUPROF_TYPE_COUNT},
};

static int phase_row(const char *name, const struct phase *phase, gpuprof_row_fn each,
		     void *context)
{
	const struct gpuprof_cell cells[LENGTH(phase_columns)] = {
		cell_text(name),
		cell_number((uint64_t)phase->start_ns),
		cell_number((uint64_t)(phase->end_ns - phase->start_ns)),
		cell_if(phase->count, (uint64_t)llround(phase->period_ns)),
		cell_if(phase->count, phase->count),
	};

	return phase->end_ns > phase->start_ns ? each(context, cells) : 0;
}

static int phase_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
		      void *context)
{
	const struct loops *loops = &((const struct iterations *)state)->search.loops;
	struct phase gap = {0};
	int status = 0;

	for (size_t i = 0; i < loops->phases.count && !status; i++) {
		const struct phase *loop = &loops->phases.at[i];

		gap.end_ns = loop->start_ns;
		status = phase_row(i ? "between" : "setup", &gap, each, context);
		if (!status)
			status = phase_row("loop", loop, each, context);
		gap.start_ns = loop->end_ns;
	}
	gap.end_ns = pipeline_window_ns(analysis->pipeline);
	return status || !loops->phases.count ? status : phase_row("teardown", &gap, each, context);
}

static void release(void *state)
{
	struct iterations *iterations = state;

	for (size_t i = 0; i < LENGTH(iterations->differences); i++)
		free(iterations->differences[i]);
	analysis_free(&iterations->part);
	pipeline_close(&iterations->window);
	search_free(&iterations->search);
}

int iterations_check(const struct analysis *analysis)
{
	const struct iterations *iterations = analysis_state(analysis, &iteration_analyser);
	const struct loop_search *search = &iterations->search;
	const struct cut *cut = &analysis->pipeline->cut;
	VEC(const char *) names = {0};

	/* A cut may well leave none of it. */
	if (!cut->loop || search->loops.main.count || cut->first_iteration ||
	    !analysis_sees_all(analysis))
		return 0;
	if (search->marks.matched)
		return log_error("--loop needs '%s' to come at least twice with work for a device",
				 cut->loop);
	vec_each (scope, &ranges_scopes(analysis->pipeline->ranges)->values)
		*vec_add(&names) = ((const struct gpuprof_scope *)*scope)->name;
	vec_each (label, &search->labels)
		*vec_add(&names) = (*label)->name;
	*vec_add(&names) = NULL;

	const char *nearest = text_nearest(cut->loop, names.at);

	vec_free(&names);
	return log_error("--loop: the run has no range or kernel named '%s'%s%s%s", cut->loop,
			 nearest ? "; the nearest is '" : "", nearest ? nearest : "",
			 nearest ? "'" : "");
}

static const struct table tables[] = {
	TABLE("iterations", "Main loop", GPUPROF_TABLE_SINGLE, summary_columns, summary_rows),
	TABLE("iterations_slow", "Slowest iterations", 0, slow_columns, slow_rows),
	TABLE("iterations_recurring", "What only every Nth iteration does", 0, recurring_columns,
	      recurring_rows),
	TABLE("iterations_tally", "A usual iteration by name", 0, borrowed_columns, tally_rows),
	TABLE("iterations_idle", "Idle time in a usual iteration", 0, borrowed_columns, idle_rows),
	TABLE("iterations_list", "Iterations", 0, list_columns, list_rows),
	TABLE("phases", "Phases", 0, phase_columns, phase_rows),
};

const struct analyser iteration_analyser = {
	sizeof(struct iterations), .start = start, .feed = feed,    .follow = follow,
	.finish = finish,	   .adapt = adapt, .free = release, TABLES(tables),
};
