/* Gathers the costs of stacks as the records go by, and makes the tables' rows. */
#include "analysis/code/code.h"

#include "analysis/code/lines.h"

/* A shorter call is left to the samples. */
#define LONG_CALL_NS 20000

struct code {
	cost_vec costs;
	struct blame blame;
	struct lines lines;
	struct map enqueued; /* by stack and pairing, beyond what a stack's own bits hold */
	role_vec roles; /* of long calls */
	bool has_start; /* of the run; else what seems to come first need not */
	bool timed, gaps_known;
};

static void start(const struct analysis *analysis, void *state)
{
	((struct code *)state)->has_start = !analysis->pipeline->cut.from_ns;
}

static void take_call(struct code *code, const struct gpuprof_record *call)
{
	const enum role role = role_cached(&code->roles, call->label);

	if (role >= IS_CALL)
		history_add_call(&code->blame.history, call,
				 role == IS_BUILD ? "building" : "in a runtime call");
}

static void feed(void *state, const struct gpuprof_record *const *records, size_t count)
{
	struct code *code = state;

	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *record = records[i];

		if (UNLIKELY(record->kind == GPUPROF_SAMPLE))
			history_add_sample(&code->blame.history, record);
		else if (record->stack && record->duration_ns >= LONG_CALL_NS &&
			 record->kind == GPUPROF_SPAN && !record->track->device)
			take_call(code, record);
	}
}

NOINLINE static bool is_first_of_many(struct code *code, const struct action *action)
{
	const uint32_t key[] = {action->span->stack->id, action->pairing};
	bool first = false;

	map_get(&code->enqueued, key, sizeof(key), 0, &first);
	return first;
}

static inline bool is_first_use(struct code *code, struct stack_cost *stack,
				const struct action *action)
{
	if (UNLIKELY(action->pairing >= 64))
		return is_first_of_many(code, action);
	if (stack->enqueued >> action->pairing & 1)
		return false;
	stack->enqueued |= UINT64_C(1) << action->pairing;
	return true;
}

/* No line is to blame for the time before its own capture began. */
NOINLINE static void blame_opening(struct code *code, struct action action,
				   const struct asker *asker)
{
	const struct source_capture *capture =
		source_process_of(action.span->track->process)->capture;

	action.idle_ns -= MAX(capture_kept_from_ns(capture), 0);
	if (action.idle_ns > 0)
		blame_gap(&code->blame, &action, asker, true);
}

static inline void take_action(struct code *code, const struct action *action,
			       const struct asker *asker)
{
	struct stack_cost *stack = cost_of(&code->costs, action->span->stack);
	const int64_t ns = action->span->duration_ns;
	const bool opens = action->idle_ns == action->span->start_ns;
	const bool first = code->has_start && (is_first_use(code, stack, action) || opens);

	if (action->role == IS_KERNEL) {
		stack->cost.launches++;
		stack->cost.kernel_ns += ns;
	} else if (action->role == IS_BUILD) {
		stack->cost.build_ns += ns;
	} else if (action->role <= IS_OTHER) {
		stack->cost.transfer_ns += ns;
	}
	if (UNLIKELY(opens && first))
		blame_opening(code, *action, asker);
	else if (action->idle_ns)
		blame_gap(&code->blame, action, asker, first);
}

static void follow(void *state, const struct activity *activity)
{
	struct code *code = state;

	each_action (action, activity) {
		if (action->span->stack)
			take_action(code, action, activity_asker(activity, action));
	}
	history_compact(&code->blame.history, activity);
}

static void finish(const struct analysis *analysis, void *state)
{
	struct code *code = state;
	const struct activity *activity = &analysis->activity;

	code->timed = !activity->sampled;
	code->gaps_known = analysis_sees_all(analysis);
	vec_each (device, &activity->devices)
		code->gaps_known &= !*device || activity_knows_gaps(activity, *device);
	vec_each (wait, &activity->waits.stacks) {
		if (wait->stack)
			cost_of(&code->costs, wait->stack)->cost.wait_ns = wait->total_ns;
	}
	blame_finish(&code->blame);
	lines_sum(&code->lines, &code->costs, code->gaps_known ? &code->blame : &(struct blame){0});
}

/* clang-format off */
#define SITE_COLUMNS \
	{"file", GPUPROF_TYPE_TEXT}, {"line", GPUPROF_TYPE_INTEGER}, {"function", GPUPROF_TYPE_TEXT}
#define SITE_CELLS(site) \
	cell_text((site)->file), cell_if((site)->line, (site)->line), cell_text((site)->function)
#define COST_COLUMNS \
	{"launches", GPUPROF_TYPE_COUNT}, {"kernel_ns", GPUPROF_TYPE_NS}, \
	{"transfer_ns", GPUPROF_TYPE_NS}, {"wait_ns", GPUPROF_TYPE_NS}, {"idle_ns", GPUPROF_TYPE_NS}, \
	{"startup_ns", GPUPROF_TYPE_NS}, {"build_ns", GPUPROF_TYPE_NS}
#define COST_CELLS(code, cost) \
	cell_number((cost)->launches), cell_if((code)->timed, (uint64_t)(cost)->kernel_ns), \
	cell_if((code)->timed, (uint64_t)(cost)->transfer_ns), \
	cell_if((code)->timed, (uint64_t)(cost)->wait_ns), \
	cell_if((code)->gaps_known, (uint64_t)(cost)->idle_ns), \
	cell_if((code)->gaps_known, (uint64_t)(cost)->startup_ns), \
	cell_if((code)->timed, (uint64_t)(cost)->build_ns)
#define ORIGIN_COLUMNS \
	{"own", GPUPROF_TYPE_BOOL}, {"text", GPUPROF_TYPE_TEXT}, {"module", GPUPROF_TYPE_TEXT}, \
	{"offset", GPUPROF_TYPE_INTEGER}
#define ORIGIN_CELLS(site) \
	cell_number(((site)->flags & GPUPROF_LOCATION_OWN) != 0), cell_text((site)->text), \
	cell_text((site)->module), cell_if((site)->module, (site)->offset)
/* clang-format on */

static const struct gpuprof_column code_columns[] = {
	SITE_COLUMNS,
	COST_COLUMNS,
	{"place", GPUPROF_TYPE_TEXT},
	{"state", GPUPROF_TYPE_TEXT},
	{"after", GPUPROF_TYPE_TEXT},
	ORIGIN_COLUMNS,
};

static int code_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
		     void *context)
{
	const struct code *code = state;
	int status = 0;

	for (size_t i = 0; i < code->lines.lines.values.count && !status; i++) {
		const struct line *line = code->lines.lines.values.at[i];
		const struct cause *cause = line->cause;
		const struct gpuprof_cell cells[LENGTH(code_columns)] = {
			SITE_CELLS(line->site),
			COST_CELLS(code, &line->cost),
			cell_text(line->place),
			cell_text(cause ? cause->state : NULL),
			cell_text(cause && cause->after ? cause->after->place : NULL),
			ORIGIN_CELLS(line->site),
		};

		status = each(context, cells);
	}
	return status;
}

static const struct gpuprof_column blame_columns[] = {
	SITE_COLUMNS,
	{"state", GPUPROF_TYPE_TEXT},
	{"idle_ns", GPUPROF_TYPE_NS},
	{"startup_ns", GPUPROF_TYPE_NS},
	{"inside", GPUPROF_TYPE_TEXT},
	{"place", GPUPROF_TYPE_TEXT},
	{"after", GPUPROF_TYPE_TEXT},
};

static int blame_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
		      void *context)
{
	const struct map *causes = &((const struct code *)state)->lines.causes;
	int status = 0;

	for (size_t i = 0; i < causes->values.count && !status; i++) {
		const struct cause *cause = causes->values.at[i];
		const struct gpuprof_cell cells[LENGTH(blame_columns)] = {
			SITE_CELLS(cause->line->site),
			cell_text(cause->state),
			cell_number((uint64_t)cause->idle_ns),
			cell_number((uint64_t)cause->startup_ns),
			cell_text(cause->inside),
			cell_text(cause->line->place),
			cell_text(cause->after ? cause->after->place : NULL),
		};

		status = each(context, cells);
	}
	return status;
}

static const struct gpuprof_column worker_columns[] = {
	SITE_COLUMNS,
	{"total_ns", GPUPROF_TYPE_NS},
	{"share", GPUPROF_TYPE_REAL},
	{"place", GPUPROF_TYPE_TEXT},
	{"waiter", GPUPROF_TYPE_TEXT},
};

static int worker_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
		       void *context)
{
	const struct map *works = &((const struct code *)state)->lines.works;
	int status = 0;

	for (size_t i = 0; i < works->values.count && !status; i++) {
		const struct work *work = works->values.at[i];
		const struct gpuprof_cell cells[LENGTH(worker_columns)] = {
			SITE_CELLS(work->site),
			cell_number((uint64_t)llround(work->ns)),
			cell_real(work->ns / *work->all_ns),
			cell_text(work->place),
			cell_text(work->waiter->place),
		};

		status = each(context, cells);
	}
	return status;
}

static const struct gpuprof_column frame_columns[] = {
	{"id", GPUPROF_TYPE_INTEGER},
	{"caller", GPUPROF_TYPE_INTEGER},
	SITE_COLUMNS,
	COST_COLUMNS,
	ORIGIN_COLUMNS,
};

/* A caller is interned before its callees, and so its row comes before theirs. */
static int frame_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
		      void *context)
{
	static const struct cost none;
	const struct code *code = state;
	const struct map *frames = stacks_frames(analysis->pipeline->stacks);
	int status = 0;

	for (size_t i = 0; i < frames->values.count && !status; i++) {
		const struct gpuprof_stack *frame = frames->values.at[i];
		const struct cost *cost = i < code->costs.count ? &code->costs.at[i].cost : &none;
		const struct gpuprof_cell cells[LENGTH(frame_columns)] = {
			cell_number(frame->id),
			cell_if(frame->caller, frame->caller ? frame->caller->id : 0),
			SITE_CELLS(frame->location),
			COST_CELLS(code, cost),
			ORIGIN_CELLS(frame->location),
		};

		status = each(context, cells);
	}
	return status;
}

static void release(void *state)
{
	struct code *code = state;

	vec_free(&code->costs);
	vec_free(&code->roles);
	blame_free(&code->blame);
	map_free(&code->enqueued);
	lines_free(&code->lines);
}

static const struct table tables[] = {
	TABLE("code", "Time by line of code", 0, code_columns, code_rows),
	TABLE("blame", "What the host did while devices idled", 0, blame_columns, blame_rows),
	TABLE("workers", "What other threads did while one waited", 0, worker_columns, worker_rows),
	TABLE("frames", "The tree of call stacks", GPUPROF_TABLE_PER_RECORD, frame_columns,
	      frame_rows),
};

const struct analyser code_analyser = {
	sizeof(struct code), .start = start,  .feed = feed,   .follow = follow,
	.finish = finish,    .free = release, TABLES(tables), .needs = HOLDS_STACK,
};
