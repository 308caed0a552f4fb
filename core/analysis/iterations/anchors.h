/* Finds what repeats in a row of commands. docs/analysis.md gives the method. */
#ifndef ANALYSIS_ITERATIONS_ANCHORS_H
#define ANALYSIS_ITERATIONS_ANCHORS_H

#include "guest/hash.h"
#include "host/memory.h"

#include <gpuprof/record.h>

#define MOST_MARKS 16

/* A command, as the search for loops sees it. */
struct step {
	int64_t time_ns; /* where an iteration that began with it would begin */
	int64_t start_ns, end_ns;
	int64_t busy_before_ns; /* of its device, since the run began */
	int64_t asked_ns;
	const struct gpuprof_stack *stack;
	uint32_t label, track;
	uint32_t pairing;
	uint16_t mark; /* see marks.h; 0 for none */
	bool opens : 1; /* it is the first in its marked step */
	bool kernel : 1, transfer : 1; /* to or from the host */
	bool download : 1;
	bool after_wait : 1, after_build : 1, after_gap : 1;
	bool continues : 1; /* the call of the command before it asked for this one too */
};

/*
 * An anchor is a command that recurs. A round goes from one anchor to the `stride`th after it,
 * and an iteration is a round moved back by `lead` steps, to where the program's loop begins.
 */
struct pattern {
	uint32_t anchor; /* its label */
	bool after_wait; /* only those that follow a wait are anchors */
	uint16_t mark; /* if set, the steps that open this mark are the anchors instead */
	size_t stride, lead;
	uint32_t opener; /* the label of an iteration's first step */

	/* Of the usual round: */
	uint64_t content; /* the sum of step_hash */
	uint64_t labels; /* the union of step_bit */
	size_t length;
	int64_t typical_ns;
	bool exact; /* most rounds have that content; otherwise only their times agree */
	bool loose; /* exact, but for libraries that pick other kernels as the sizes change */
	bool steady; /* nearly all have it */
	bool layer; /* it runs inside one forward pass of a model */
	bool in_one_step; /* the same for one range that is named as a step */
	bool sweep; /* a few kernels, with no wait or transfer */
	bool drifts; /* the rounds grow or shrink, so none is late or early */

	int64_t inner_ns; /* the period of a loop inside it, or 0 */
	size_t inner_count;

	size_t first, last; /* the anchors at both ends of its rounds */
};

/* What a loop's share of the run is measured against. */
struct extent {
	int64_t span_ns;
	uint64_t steps, kernels;
};

/*
 * The loop that accounts for most of steps[0..count), if one is beyond chance. With `only_marks`,
 * the user has said what the loop is.
 */
bool pattern_find(const struct step *steps, size_t count, const struct extent *whole,
		  bool only_marks, struct pattern *found);

/* From 0 to 2: the share of the time plus the share of the kernels. */
static inline double extent_weight(const struct extent *part, const struct extent *whole)
{
	const double time = MIN((double)part->span_ns / (double)MAX(whole->span_ns, 1), 1);

	if (!whole->kernels)
		return time + (double)part->steps / (double)MAX(whole->steps, 1);
	/* Uploads in a row are usually the set-up for the kernels. */
	return part->kernels ? time + (double)part->kernels / (double)whole->kernels : time / 2;
}

static inline bool stack_is_own(const struct gpuprof_stack *stack)
{
	return stack && stack->site->flags & GPUPROF_LOCATION_OWN;
}

/* Never 0, which would not count. */
static inline uint64_t step_hash(const struct step *step)
{
	return hash_word(hash_word(UINT64_MAX, step->label), 0);
}

static inline uint64_t step_bit(const struct step *step)
{
	return UINT64_C(1) << step->label % 64;
}

static inline bool is_anchor(const struct pattern *pattern, const struct step *step)
{
	if (UNLIKELY(pattern->mark))
		return step->opens && step->mark == pattern->mark;
	return step->label == pattern->anchor && step->after_wait >= pattern->after_wait;
}

static inline bool is_timely(const struct pattern *pattern, int64_t duration_ns)
{
	return pattern->drifts || (duration_ns - duration_ns / 3 <= pattern->typical_ns &&
				   duration_ns >= pattern->typical_ns - pattern->typical_ns / 3);
}

/* How much of a round's time counts as the loop's. */
static inline int64_t round_span_ns(const struct pattern *pattern, int64_t duration_ns)
{
	return MIN(duration_ns, pattern->typical_ns * (pattern->drifts ? 8 : 3) / 2);
}

static inline bool is_about_as_long(size_t length, size_t usual)
{
	return length * 12 >= usual * 11 && length * 12 <= usual * 13;
}

static inline bool is_usual(const struct pattern *pattern, uint64_t content, size_t length)
{
	return content == pattern->content ||
	       (pattern->loose && is_about_as_long(length, pattern->length));
}

/* A loop is the stretch of rounds with the highest total of these. */
static inline int round_score(const struct pattern *pattern, bool same, int64_t duration_ns)
{
	if (pattern->mark)
		return 1;
	if (is_timely(pattern, duration_ns))
		return same ? 4 : pattern->exact ? -2 : 2;
	if (!same)
		return pattern->exact ? -8 : -4;
	/* One command is always in order, and a warm-up often runs without the loop's pauses. */
	if (pattern->length == 1)
		return -4;
	return duration_ns < pattern->typical_ns / 4 ? -1 : 1;
}

#endif
