/* Searches a buffer of commands for loops, and follows the one that goes on. */
#include "analysis/iterations/loop_finder.h"

/* While a loop is followed, the buffer stays small enough for the processor's cache. */
#define SMALL_BUFFER 2048
#define MOST_PHASES 256
#define MOST_PER_BUFFER 8
#define MAIN_WEIGHT 0.3
#define MINOR_WEIGHT 0.1

struct patterns {
	struct pattern at[MOST_PER_BUFFER]; /* by time, with places in the whole buffer */
	size_t count;
};

static struct extent extent_of(const struct step *steps, size_t count)
{
	struct extent extent = {count ? steps[count - 1].end_ns - steps[0].time_ns : 0, count, 0};

	for (size_t i = 0; i < count; i++)
		extent.kernels += steps[i].kernel;
	return extent;
}

/* The loop's next anchor after `anchor`, or `end`. Gives the content of the round up to it. */
static inline size_t next_anchor(const struct pattern *pattern, const struct step *steps,
				 size_t anchor, size_t end, uint64_t *content)
{
	size_t left = pattern->stride;
	uint64_t sum = 0;

	do {
		sum += step_hash(&steps[anchor]);
	} while (++anchor < end && (!is_anchor(pattern, &steps[anchor]) || --left));
	*content = sum;
	return anchor;
}

/* The first step of the iteration around `anchor`: the opener nearest to its usual place. */
static size_t opening_of(const struct pattern *pattern, const struct step *steps, size_t earliest,
			 size_t anchor)
{
	const size_t usual = anchor - MIN(pattern->lead, anchor - earliest);

	for (size_t away = 0; pattern->lead && away <= pattern->length; away++) {
		if (away <= usual - earliest && steps[usual - away].label == pattern->opener)
			return usual - away;
		if (usual + away <= anchor && steps[usual + away].label == pattern->opener)
			return usual + away;
	}
	return usual;
}

/* The steps from `first` up to `end`, lasting until `end_ns`. */
static inline struct iteration sum_up(struct loop *loop, const struct step *steps, size_t first,
				      size_t end, int64_t end_ns, int64_t busy_ns)
{
	const int64_t duration_ns = MAX(end_ns - steps[first].time_ns, 1);
	uint64_t content = 0, kernels = 0;

	for (size_t i = first; i < end; i++) {
		content += step_hash(&steps[i]);
		kernels += steps[i].kernel;
	}
	loop->covered.span_ns += round_span_ns(&loop->pattern, duration_ns);
	loop->covered.steps += end - first;
	loop->covered.kernels += kernels;
	return (struct iteration){steps[first].time_ns,
				  steps[first].asked_ns,
				  duration_ns,
				  MIN(busy_ns - steps[first].busy_before_ns, duration_ns),
				  (uint32_t)(end - first),
				  is_usual(&loop->pattern, content, end - first)};
}

static inline bool holds_gap(const struct loops *loops, int64_t from_ns, int64_t to_ns)
{
	const struct joins *joins = &loops->joins.at[loops->current.pairing];

	return UNLIKELY(joins->all.count) && joins_between(joins, from_ns, to_ns);
}

/* After a gap the anchors come at another point of the step, which may cut its neighbours too. */
static inline bool is_cut_by_gap(const struct loops *loops, size_t first, size_t end)
{
	const struct pattern *pattern = &loops->current.pattern;
	const struct step *steps = loops->steps.at;
	const size_t reach =
		pattern->exact && end - first != pattern->length ? 2 * pattern->length : 0;

	return holds_gap(loops,
			 steps[first - MIN(reach, first)].time_ns -
				 (reach > first ? 2 * pattern->typical_ns : 0),
			 steps[MIN(end + reach, loops->steps.count - 1)].time_ns);
}

static inline void end_iteration(struct loops *loops, size_t end)
{
	const struct step *steps = loops->steps.at;
	const struct pattern *pattern = &loops->current.pattern;
	const size_t first = loops->opening;

	/* What comes between two runs of the loop may hold its anchor. It joins the next iteration.
	 */
	if (pattern->exact && !pattern->mark && pattern->length >= 8 &&
	    (end - first) * 3 < pattern->length)
		return;
	loops->opening = end;
	if (is_cut_by_gap(loops, first, end)) {
		loops->after_gap = true;
		return;
	}
	/* A warm-up that lacks the loop's pauses is part of the set-up. */
	if (!loops->current.count && !pattern->mark && !pattern->drifts &&
	    steps[end].time_ns - steps[first].time_ns < pattern->typical_ns / 2)
		return;

	struct iteration iteration = sum_up(&loops->current, steps, first, end, steps[end].time_ns,
					    steps[end].busy_before_ns);

	iteration.after_gap = loops->after_gap;
	loops->after_gap = false;
	loop_add(&loops->current, &iteration);
	if (is_timely(pattern, iteration.duration_ns))
		loops->pause_ns = MAX(steps[end].time_ns - steps[end - 1].end_ns, 0);
}

/* Takes the iterations up to the one around the anchor `last`. */
static void take_rounds(struct loops *loops, size_t last)
{
	const struct pattern *pattern = &loops->current.pattern;
	uint64_t content = 0;

	while (loops->anchor < last) {
		const size_t next =
			next_anchor(pattern, loops->steps.at, loops->anchor, last, &content);

		end_iteration(loops, opening_of(pattern, loops->steps.at, loops->anchor + 1, next));
		loops->anchor = next;
	}
}

/* The anchor up to which the current loop is best extended. */
static size_t reach(const struct loops *loops, size_t limit)
{
	const struct pattern *pattern = &loops->current.pattern;
	const struct step *steps = loops->steps.at;
	size_t best = loops->anchor;
	int64_t total = 0;
	uint64_t content = 0;

	for (size_t anchor = best;;) {
		const size_t next = next_anchor(pattern, steps, anchor, limit, &content);

		if (next >= limit)
			return best;
		total += round_score(pattern, is_usual(pattern, content, next - anchor),
				     steps[next].time_ns - steps[anchor].time_ns);
		if (total >= 0) {
			total = 0;
			best = next;
		}
		anchor = next;
	}
}

static bool resembles(const struct pattern *pattern, const struct step *steps, size_t count)
{
	uint64_t labels = 0;

	for (size_t i = 0; i < count; i++)
		labels |= step_bit(&steps[i]);
	return 4 * __builtin_popcountll(labels & pattern->labels) >=
	       3 * __builtin_popcountll(pattern->labels);
}

/*
 * A first iteration is often unlike the rest: it compiles, allocates, or has no wait before it.
 * Returns where it begins, or `opening` if none comes before that.
 */
static size_t odd_first(const struct pattern *pattern, const struct step *steps, size_t earliest,
			size_t opening)
{
	const size_t length = pattern->length, room = opening - earliest;
	uint64_t content = 0;

	for (size_t i = 1; i <= MIN(length, room); i++)
		content += step_hash(&steps[opening - i]);
	if (room >= length && content == pattern->content)
		return opening - length;
	if (length < 8 || pattern->stride > 1)
		return opening;
	for (size_t back = 1; back <= MIN(2 * length, room); back++) {
		if (!is_anchor(pattern, &steps[opening - back]))
			continue;

		const size_t first = opening_of(pattern, steps, earliest, opening - back);

		return opening - first >= length / 2 &&
				       resembles(pattern, &steps[first], opening - first)
			       ? first
			       : opening;
	}
	return opening;
}

/* Does the loop begin in the middle of the iteration around its first anchor? */
static bool lacks_lead(const struct pattern *pattern, const struct step *steps, size_t earliest)
{
	size_t present = 0;

	for (size_t back = 1; back <= MIN(pattern->lead, pattern->first - earliest); back++)
		present += (step_bit(&steps[pattern->first - back]) & pattern->labels) != 0;
	return 4 * present < 3 * pattern->lead ||
	       steps[opening_of(pattern, steps, earliest, pattern->first)].label != pattern->opener;
}

static void begin_loop(struct loops *loops, const struct pattern *pattern, size_t earliest)
{
	const struct step *steps = loops->steps.at;
	uint64_t content = 0;

	loops->current = (struct loop){.pattern = *pattern,
				       .track = steps[pattern->first].track,
				       .pairing = steps[pattern->first].pairing,
				       .of_one_track = loops->sieve.one_track,
				       .wanted_first = loops->wanted_first,
				       .wanted_last = loops->wanted_last};
	loops->following = true;
	loops->pause_ns = 0;
	loops->after_gap = false;
	loops->anchor = pattern->first;
	loops->opening = loops->anchor;
	if (pattern->mark)
		return;
	if (lacks_lead(pattern, steps, earliest))
		loops->anchor = next_anchor(pattern, steps, loops->anchor, pattern->last, &content);

	const size_t opening = opening_of(pattern, steps, earliest, loops->anchor);

	loops->opening = odd_first(pattern, steps, earliest, opening);
	if (loops->opening < opening)
		end_iteration(loops, opening);
}

static void keep_loop(struct loops *loops)
{
	struct loop *loop = &loops->current;
	const struct extent buffer = extent_of(loops->steps.at, loops->steps.count);
	const struct extent whole = {loops->last_ns - loops->first_ns,
				     loops->whole.steps + buffer.steps,
				     loops->whole.kernels + buffer.kernels};
	const bool enough = loop->count >= (loop->pattern.mark ? 2U : 3U);
	const bool best = enough && extent_weight(&loop->covered, &whole) >
					    extent_weight(&loops->main.covered, &whole);

	if (best || (enough && loops->phases.count < MOST_PHASES))
		*vec_add(&loops->phases) =
			(struct phase){loop->start_ns, loop->end_ns,  loop_period_ns(loop),
				       loop->count,    loop->covered, loop->pairing};
	if (best) {
		vec_free(&loops->main.list);
		loops->main = *loop;
	} else {
		vec_free(&loop->list);
	}
	*loop = (struct loop){0};
}

/* Ends with the current iteration, if most of it is there. Returns the first step after it. */
static size_t end_loop(struct loops *loops, size_t limit, int64_t end_ns)
{
	struct loop *loop = &loops->current;
	const struct pattern *pattern = &loop->pattern;
	const struct step *steps = loops->steps.at;
	const size_t most = pattern->exact && !pattern->mark ? pattern->length - pattern->lead
							     : 2 * pattern->length;
	uint64_t content = 0;
	size_t end = loops->anchor + 1;

	limit = next_anchor(pattern, steps, loops->anchor, MIN(limit, loops->anchor + most),
			    &content);
	while (end < limit && (step_bit(&steps[end]) & pattern->labels || steps[end].mark))
		end++;

	const struct step *final = &steps[end - 1];
	const bool whole = (pattern->mark || 2 * (end - loops->opening) > pattern->length) &&
			   !loops->after_gap &&
			   !holds_gap(loops, steps[loops->opening].time_ns, final->time_ns);

	if (end < loops->steps.count)
		end_ns = steps[end].time_ns;
	if (whole) {
		const struct iteration last =
			sum_up(loop, steps, loops->opening, end,
			       MIN(final->end_ns + loops->pause_ns, end_ns),
			       final->busy_before_ns + final->end_ns - final->start_ns);

		loop_end(loop, &last);
	} else {
		loop_end(loop, NULL);
	}
	keep_loop(loops);
	loops->following = false;
	return whole ? end : loops->opening;
}

/* Leaves room for the start of its first iteration, and for an odd one before that. */
static size_t clear_of(const struct pattern *pattern)
{
	return pattern->first - MIN(pattern->lead + pattern->length, pattern->first);
}

/* The main pattern of the steps, then those in the gaps that are left, while there is room. */
static struct patterns find_patterns(const step_vec *steps, bool only_marks)
{
	const struct extent whole = extent_of(steps->at, steps->count);
	struct patterns found = {0};

	for (size_t gap = 0; gap <= found.count && found.count < MOST_PER_BUFFER;) {
		const struct pattern *before = gap ? &found.at[gap - 1] : NULL;
		const size_t first = before ? before->last + before->length - before->lead : 0;
		const size_t end = gap < found.count ? clear_of(&found.at[gap]) : steps->count;
		struct pattern pattern;

		if (first >= end ||
		    !pattern_find(steps->at + first, end - first, &whole, only_marks, &pattern)) {
			gap++;
			continue;
		}
		pattern.first += first;
		pattern.last += first;
		memmove(&found.at[gap + 1], &found.at[gap],
			(found.count++ - gap) * sizeof(pattern));
		found.at[gap] = pattern;
	}
	return found;
}

/* The process and device with most commands, or that pairing's track with most. Of a job's ranks,
 * the lowest that has a fair part stands for all, as it does in their summaries. */
static struct sieve busiest(const struct loops *loops, const struct sieve *within)
{
	const step_vec *steps = &loops->steps;
	VEC(uint32_t) counts = {0};
	uint32_t best = 0, most = 0;

	vec_each (step, steps) {
		const uint32_t key = within ? step->track : step->pairing;
		const uint32_t count = *vec_slot(&counts, key) += step->opens	 ? 1024
								  : step->kernel ? 4
										 : 1;

		best = count > most ? key : best;
		most = MAX(most, count);
	}
	for (uint32_t i = 0; !within && i < counts.count; i++) {
		if (counts.at[i] > most / 4 && loops->ranks.at[i] < loops->ranks.at[best])
			best = i;
	}
	vec_free(&counts);
	return within ? (struct sieve){within->pairing, best, true}
		      : (struct sieve){best, 0, false};
}

static bool any_steady(const struct patterns *patterns, size_t steps, size_t longest_stride)
{
	for (const struct pattern *at = patterns->at; at < patterns->at + patterns->count; at++) {
		if (at->mark || (at->steady && at->stride <= longest_stride &&
				 at->last - at->first >= steps / 2))
			return true;
	}
	return false;
}

/* A program that does nothing but tune has that as its loop. */
static struct patterns find_beside_tuning(struct loops *loops)
{
	step_vec *steps = &loops->steps, rest = {0};
	const struct tuning tuning =
		loops->only_marks ? (struct tuning){0} : tuning_set_aside(steps, &rest);
	const struct patterns found =
		tuning.trials ? find_patterns(&rest, false) : (struct patterns){0};

	if (found.count) {
		memcpy(steps->at, rest.at, rest.count * sizeof(*rest.at));
		steps->count = rest.count;
		loops->tuning = tuning.total_ns > loops->tuning.total_ns ? tuning : loops->tuning;
	}
	vec_free(&rest);
	return found.count ? found : find_patterns(steps, loops->only_marks);
}

/* Leaves in the buffer only the steps that the patterns refer to. */
static struct patterns search(struct loops *loops)
{
	step_vec *steps = &loops->steps, track = {0};
	size_t kept = 0, on_track = 0;

	loops->sieve = busiest(loops, NULL);
	vec_each (step, steps) {
		if (sieve_passes(&loops->sieve, step))
			steps->at[kept++] = *step;
	}
	steps->count = kept;

	struct patterns found = find_beside_tuning(loops);

	if (loops->only_marks || any_steady(&found, steps->count, 1))
		return found;

	/* Queues that run side by side scramble each other's order, or beat together. */
	const struct sieve narrow = busiest(loops, &loops->sieve);

	vec_each (step, steps)
		on_track += sieve_passes(&narrow, step);
	for (size_t i = 0; i < steps->count && on_track < steps->count; i++) {
		if (sieve_passes(&narrow, &steps->at[i]))
			*vec_add(&track) = steps->at[i];
	}

	const struct patterns alone = find_patterns(&track, false);

	if (any_steady(&alone, track.count, SIZE_MAX) && track.count >= steps->count / 16) {
		memcpy(steps->at, track.at, track.count * sizeof(*track.at));
		steps->count = track.count;
		loops->sieve = narrow;
		found = alone;
	}
	vec_free(&track);
	return found;
}

static void drop(struct loops *loops, size_t count)
{
	step_vec *steps = &loops->steps;

	loops->whole.steps += count;
	loops->whole.kernels += extent_of(steps->at, count).kernels;
	steps->count -= count;
	memmove(steps->at, steps->at + count, steps->count * sizeof(*steps->at));
	loops->opening -= loops->following ? count : 0;
	loops->anchor -= loops->following ? count : 0;
}

/* Takes all loops in the buffer, and leaves the last one open. */
static void take_loops(struct loops *loops)
{
	const struct patterns found = search(loops);

	for (size_t earliest = 0, i = 0; i < found.count; i++) {
		const struct pattern *pattern = &found.at[i];

		if (i) {
			const size_t limit =
				MAX(pattern->first - MIN(pattern->lead, pattern->first),
				    loops->anchor + 1);

			take_rounds(loops, reach(loops, limit));
			earliest = end_loop(loops, limit, 0);
		}
		begin_loop(loops, pattern, earliest);
		take_rounds(loops, pattern->last);
	}
}

static int by_time(const void *left, const void *right)
{
	return COMPARE(((const struct step *)left)->time_ns, ((const struct step *)right)->time_ns);
}

static void prepare(struct loops *loops)
{
	step_vec *steps = &loops->steps;
	const size_t fixed = loops->following ? loops->anchor + 1 : 0;

	if (loops->disordered)
		qsort(steps->at + fixed, steps->count - fixed, sizeof(*steps->at), by_time);
	if (!loops->whole.steps)
		loops->first_ns = steps->at[0].time_ns;
	loops->last_ns = MAX(loops->last_ns, steps->at[steps->count - 1].end_ns);
}

/* A search costs more than the rest of the report, so fruitless ones are made ever more rarely. */
static void search_or_skip(struct loops *loops)
{
	if (loops->to_skip && !loops->only_marks) {
		loops->to_skip--;
	} else {
		take_loops(loops);
		loops->failures = loops->following ? 0 : loops->failures + 1;
		loops->to_skip = (1U << MIN(loops->failures, 5)) / 2 - (loops->failures > 0);
	}
	/* A loop may be just beginning. */
	if (!loops->following)
		drop(loops, loops->steps.count - loops->steps.count / 4);
}

void loops_digest(struct loops *loops)
{
	step_vec *steps = &loops->steps;

	prepare(loops);
	if (loops->following)
		take_rounds(loops, reach(loops, steps->count));
	else
		search_or_skip(loops);
	if (!loops->following)
		return;
	if (steps->count - loops->opening > LOOPS_BUFFER * 3 / 4)
		drop(loops, end_loop(loops, steps->count, loops->last_ns));
	else
		drop(loops, loops->opening);
	loops->limit = MIN(2 * steps->count + SMALL_BUFFER, LOOPS_BUFFER);
	if (loops->disordered)
		loops->limit = LOOPS_BUFFER;
}

static void drop_minor_phases(struct loops *loops)
{
	const bool periodic = loops->only_marks ||
			      extent_weight(&loops->main.covered, &loops->whole) >= MAIN_WEIGHT;
	size_t kept = 0;

	vec_each (phase, &loops->phases) {
		if (periodic && extent_weight(&phase->covered, &loops->whole) >= MINOR_WEIGHT)
			loops->phases.at[kept++] = *phase;
	}
	loops->phases.count = kept;
	if (!periodic)
		loops->main.count = loops->main.list.count = 0;
}

static void restore_iteration(const struct joins *joins, struct iteration *iteration)
{
	iteration->start_ns = joins_restore(joins, iteration->start_ns);
}

/* Puts the gaps back. An iteration holds none, and its end may touch the next. */
static void restore_times(struct loops *loops)
{
	struct loop *loop = &loops->main;
	const struct joins *joins = vec_slot(&loops->joins, loop->pairing);

	vec_each (iteration, &loop->list)
		restore_iteration(joins, iteration);
	for (size_t i = 0; i < LOOP_SLOWEST; i++)
		restore_iteration(joins, &loop->slowest[i].iteration);
	loop->start_ns = joins_restore(joins, loop->start_ns);
	loop->end_ns = joins_restore(joins, loop->end_ns - 1) + 1;
	loop->wanted_from_ns = joins_restore(joins, loop->wanted_from_ns);
	loop->wanted_to_ns = joins_restore(joins, loop->wanted_to_ns - 1) + 1;
	loops->tuning.start_ns = joins_restore(joins, loops->tuning.start_ns);
	vec_each (phase, &loops->phases) {
		joins = &loops->joins.at[phase->pairing];
		phase->start_ns = joins_restore(joins, phase->start_ns);
		phase->end_ns = joins_restore(joins, phase->end_ns - 1) + 1;
	}
}

void loops_finish(struct loops *loops, int64_t end_ns)
{
	step_vec *steps = &loops->steps;

	if (steps->count)
		prepare(loops);
	if (loops->following) {
		take_rounds(loops, reach(loops, steps->count));
		drop(loops, end_loop(loops, steps->count, end_ns));
	}
	if (steps->count) {
		take_loops(loops);
		if (loops->following)
			end_loop(loops, steps->count, end_ns);
		drop(loops, steps->count);
	}
	vec_free(steps);
	loops->whole.span_ns = loops->last_ns - loops->first_ns;
	drop_minor_phases(loops);
	restore_times(loops);
}

void loops_free(struct loops *loops)
{
	vec_free(&loops->steps);
	vec_free(&loops->ranks);
	vec_each (joins, &loops->joins)
		vec_free(&joins->all);
	vec_free(&loops->joins);
	vec_free(&loops->phases);
	vec_free(&loops->main.list);
	vec_free(&loops->current.list);
}
