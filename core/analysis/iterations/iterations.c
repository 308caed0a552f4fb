/* The tables of the main loop, and the cut by iteration. */
#include "analysis/iterations/iterations.h"
#include "analysis/tables/tables.h"

#include "analysis/iterations/loop_finder.h"
#include "analysis/iterations/slow_causes.h"
#include "base/log.h"

#include <inttypes.h>

/* Labels by first use. Their own ids depend on what else was read, and hashes of them would. */
struct numbering {
	VEC(uint32_t) numbers; /* by label id, from 1 */
	VEC(const struct gpuprof_label *) labels;
};

struct iterations {
	struct loops loops;
	struct numbering numbering;
	const struct gpuprof_device *device;
	/* The representative iteration, analysed by itself: */
	struct pipeline window;
	struct analysis part;
	char *differences[LOOP_SLOWEST]; /* made when they are first asked for */
};

static inline uint32_t number_of(struct numbering *numbering, const struct gpuprof_label *label)
{
	if (label->id >= numbering->numbers.count || !numbering->numbers.at[label->id]) {
		*vec_add(&numbering->labels) = label;
		*vec_slot(&numbering->numbers, label->id) = (uint32_t)numbering->labels.count;
	}
	return numbering->numbers.at[label->id] - 1;
}

static void numbering_free(struct numbering *numbering)
{
	vec_free(&numbering->numbers);
	vec_free(&numbering->labels);
}

static void gather(struct loops *loops, struct numbering *numbering,
		   const struct activity *activity)
{
	/* Untimed commands have only the time of their call, so then that orders all of them. */
	loops->disordered = activity->sampled;
	vec_each (action, &activity->actions) {
		const struct gpuprof_record *span = action->span;

		if (action->role > IS_OTHER)
			continue;

		const int64_t start_ns = activity->sampled ? action->asked_ns : span->start_ns;

		loops_add(loops, &(struct step){
					 .time_ns = activity->sampled ? start_ns : action->ready_ns,
					 .start_ns = start_ns,
					 .end_ns = start_ns + span->duration_ns,
					 .busy_before_ns = action->busy_before_ns,
					 .label = number_of(numbering, span->label),
					 .track = span->track->id,
					 .pairing = action->pairing,
					 .kernel = action->role == IS_KERNEL,
					 .after_wait = action->after_wait,
				 });
	}
}

struct finder {
	struct activity activity;
	struct loops loops;
	struct numbering numbering;
};

static int find_in_batch(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct finder *finder = context;

	activity_feed(&finder->activity, records, count);
	gather(&finder->loops, &finder->numbering, &finder->activity);
	return 0;
}

/* Iterations keep their numbers whatever --match and --range leave of them. */
int iterations_cut(struct pipeline *pipeline)
{
	struct cut *cut = &pipeline->cut;
	struct finder finder = {.activity.process_count = pipeline->source->processes.count,
				.loops = {cut->first_iteration, cut->last_iteration}};
	const struct loop *loop = &finder.loops.main;
	const struct source *source = pipeline->source;
	const char *run = source->captures.count == 1 ? source->captures.at[0]->path : "the run";
	struct pipeline all;
	int status = 0;

	pipeline_narrow(&all, pipeline, 0, INT64_MAX);
	all.cut.match = all.cut.range = NULL;
	progress_begin("finding iterations");
	pipeline_read(&all, 0, INT64_MAX, find_in_batch, &finder);
	progress_end();
	loops_finish(&finder.loops, pipeline_window_ns(&all));
	if (!loop->count) {
		status = log_error("--iteration needs a loop, and %s is not periodic", run);
	} else if (cut->last_iteration > loop->count) {
		status = log_error("there is no iteration %" PRIu64 ": the loop has %" PRIu64
				   " in %s",
				   cut->last_iteration, loop->count, run);
	} else {
		cut->to_ns = cut->from_ns + loop->wanted_to_ns;
		cut->from_ns += loop->wanted_from_ns;
	}
	loops_free(&finder.loops);
	numbering_free(&finder.numbering);
	activity_free(&finder.activity);
	pipeline_close(&all);
	return status;
}

static void follow(void *state, const struct activity *activity)
{
	struct iterations *iterations = state;

	gather(&iterations->loops, &iterations->numbering, activity);
}

static void finish(const struct analysis *analysis, void *state)
{
	static const struct analyser *const analysers[] = {&tally_analyser, &idle_analyser, NULL};
	struct iterations *iterations = state;
	const struct loop *loop = &iterations->loops.main;
	struct iteration usual = {0};

	loops_finish(&iterations->loops, pipeline_window_ns(analysis->pipeline));
	if (loop->count) {
		const struct gpuprof_track *track =
			analysis->pipeline->source->catalog.tracks.values.at[loop->track];

		iterations->device = track->device;
		usual = loop->list.at[loop->representative - 1];
	}
	pipeline_narrow(&iterations->window, analysis->pipeline, usual.start_ns,
			usual.start_ns + usual.duration_ns);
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
};

static bool knows_busy(const struct analysis *analysis, const struct iterations *iterations)
{
	const struct activity *activity = &analysis->activity;

	return activity_knows_gaps(activity, activity->devices.at[iterations->device->id]);
}

static int summary_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
			void *context)
{
	const struct iterations *iterations = state;
	const struct loop *loop = &iterations->loops.main;
	const struct pattern *pattern = &loop->pattern;

	if (!loop->count)
		return 0;

	const struct gpuprof_label *opener = iterations->numbering.labels.at[pattern->opener];
	const struct gpuprof_cell cells[LENGTH(summary_columns)] = {
		cell_number((uint64_t)llround(loop_period_ns(loop))),
		cell_number(loop->count),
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
	const struct loop *loop = &iterations->loops.main;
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
	const struct loop *loop = &iterations->loops.main;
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
	const struct loops *loops = &((const struct iterations *)state)->loops;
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

	for (size_t i = 0; i < LOOP_SLOWEST; i++)
		free(iterations->differences[i]);
	analysis_free(&iterations->part);
	pipeline_close(&iterations->window);
	loops_free(&iterations->loops);
	numbering_free(&iterations->numbering);
}

static const struct table tables[] = {
	TABLE("iterations", "Main loop", GPUPROF_TABLE_SINGLE, summary_columns, summary_rows),
	TABLE("iterations_slow", "Slowest iterations", 0, slow_columns, slow_rows),
	TABLE("iterations_tally", "A usual iteration by name", 0, borrowed_columns, tally_rows),
	TABLE("iterations_idle", "Idle time in a usual iteration", 0, borrowed_columns, idle_rows),
	TABLE("iterations_list", "Iterations", 0, list_columns, list_rows),
	TABLE("phases", "Phases", 0, phase_columns, phase_rows),
};

const struct analyser iteration_analyser = {
	sizeof(struct iterations), .follow = follow, .finish = finish, .adapt = adapt,
	.free = release,	   TABLES(tables),
};
