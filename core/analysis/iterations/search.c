/* Turns commands into the steps that the loop finder takes, and makes the cut by iteration. */
#include "analysis/iterations/search.h"

#include "base/log.h"

#include <inttypes.h>

/* A large job's commands would fill the buffer within one step. The first rank may only direct. */
#define RANKS_SEARCHED 4

void search_start(struct loop_search *search, const struct pipeline *pipeline)
{
	*search = (struct loop_search){.loops.only_marks = pipeline->cut.loop != NULL,
				       .by_rank = pipeline->source->summarised,
				       .lowest_rank = UINT32_MAX};
	marks_start(&search->marks, pipeline);
}

static inline uint32_t number_of(struct loop_search *search, const struct gpuprof_label *label)
{
	if (label->id >= search->numbers.count || !search->numbers.at[label->id]) {
		*vec_add(&search->labels) = label;
		*vec_slot(&search->numbers, label->id) = (uint32_t)search->labels.count;
	}
	return search->numbers.at[label->id] - 1;
}

static inline void cut_gaps_out(struct joins *joins, const struct action *action, struct step *step)
{
	if (UNLIKELY(action->after_gap)) {
		joins_add(joins, step->time_ns);
		step->after_gap = true;
	}

	const int64_t shift_ns = joins_shift_ns(joins);

	if (UNLIKELY(shift_ns)) {
		step->time_ns -= shift_ns;
		step->start_ns -= shift_ns;
		step->end_ns -= shift_ns;
	}
	joins->last_ns = MAX(joins->last_ns, step->end_ns);
}

static inline uint32_t rank_of(const struct loop_search *search, const struct action *action)
{
	return search->by_rank ? (uint32_t)action->span->track->process->rank : UINT32_MAX;
}

static inline bool is_searched(const struct loop_search *search, uint32_t rank)
{
	return rank == UINT32_MAX || rank <= search->lowest_rank ||
	       rank - search->lowest_rank < RANKS_SEARCHED;
}

/* Returns the joins of the command's pairing. */
static struct joins *note_pairing(struct loop_search *search, const struct action *action)
{
	const uint32_t rank = rank_of(search, action);

	search->lowest_rank = MIN(search->lowest_rank, rank);
	*vec_slot(&search->loops.ranks, action->pairing) = rank;
	return vec_slot(&search->loops.joins, action->pairing);
}

static inline void add_step(struct loop_search *search, struct joins *joins,
			    const struct action *action)
{
	const struct gpuprof_record *span = action->span;
	const uint32_t label = number_of(search, span->label);
	struct step *step = loops_next_step(&search->loops);

	*step = (struct step){
		.time_ns = action->ready_ns,
		.start_ns = span->start_ns,
		.end_ns = span->start_ns + span->duration_ns,
		.busy_before_ns = action->busy_before_ns,
		.asked_ns = action->asked_ns,
		.stack = span->stack,
		.label = label,
		.track = span->track->id,
		.pairing = action->pairing,
		.kernel = action->role == IS_KERNEL,
		.transfer = action->role == IS_H2D || action->role == IS_D2H,
		.download = action->role == IS_D2H,
		.after_wait = action->after_wait,
		.after_build = search->built,
		.continues = span->correlation && span->correlation == search->correlation,
	};
	if (UNLIKELY(search->loops.disordered)) {
		step->time_ns = step->start_ns = action->asked_ns;
		step->end_ns = action->asked_ns + span->duration_ns;
	}
	if (UNLIKELY(marks_any(&search->marks)))
		marks_apply(&search->marks, action, step);
	cut_gaps_out(joins, action, step);
	search->built = false;
	search->correlation = span->correlation;
	loops_add_step(&search->loops);
}

void search_follow(struct loop_search *search, const struct activity *activity)
{
	struct joins *joins = NULL;
	uint32_t pairing = 0;

	/* Untimed commands have only the time of their call, so then that orders all of them. */
	search->loops.disordered = activity->sampled;
	each_action (action, activity) {
		if (!is_searched(search, rank_of(search, action)))
			continue;
		if (UNLIKELY(action->role > IS_OTHER)) {
			search->built |= action->role == IS_BUILD;
			continue;
		}
		if (!joins || action->pairing != pairing)
			joins = note_pairing(search, action);
		pairing = action->pairing;
		add_step(search, joins, action);
	}
}

void search_free(struct loop_search *search)
{
	loops_free(&search->loops);
	marks_free(&search->marks);
	vec_free(&search->numbers);
	vec_free(&search->labels);
}

struct finder {
	struct activity activity;
	struct loop_search search;
};

static int find_in_batch(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct finder *finder = context;

	activity_feed(&finder->activity, records, count);
	marks_feed(&finder->search.marks, records, count);
	search_follow(&finder->search, &finder->activity);
	return 0;
}

/* Iterations keep their numbers whatever --match and --range leave of them. */
int iterations_cut(struct pipeline *pipeline)
{
	struct cut *cut = &pipeline->cut;
	struct finder finder = {.activity.process_count = pipeline->source->processes.count};
	const struct loop *loop = &finder.search.loops.main;
	const struct source *source = pipeline->source;
	const char *run = source->captures.count == 1 ? source->captures.at[0]->path : "the run";
	struct pipeline all;
	int status = 0;

	search_start(&finder.search, pipeline);
	finder.search.loops.wanted_first = cut->first_iteration;
	finder.search.loops.wanted_last = cut->last_iteration;
	pipeline_narrow(&all, pipeline, 0, INT64_MAX);
	all.cut.match = all.cut.range = NULL;
	gaps_listen(&finder.activity.gaps, &all);
	progress_begin("finding iterations");
	pipeline_read(&all, 0, INT64_MAX, find_in_batch, &finder);
	progress_end();
	loops_finish(&finder.search.loops, pipeline_window_ns(&all));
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
	search_free(&finder.search);
	activity_free(&finder.activity);
	pipeline_close(&all);
	return status;
}
