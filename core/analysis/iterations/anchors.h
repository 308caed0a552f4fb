/* Finds what repeats in a row of commands. docs/analysis.md gives the method. */
#ifndef ANALYSIS_ITERATIONS_ANCHORS_H
#define ANALYSIS_ITERATIONS_ANCHORS_H

#include "guest/hash.h"
#include "host/memory.h"

#include <stdbool.h>

/* A command, as the search for loops sees it. */
struct step {
	int64_t time_ns; /* where an iteration that began with it would begin */
	int64_t start_ns, end_ns;
	int64_t busy_before_ns; /* of its device, since the run began */
	uint32_t label, track;
	uint32_t pairing;
	bool kernel, after_wait;
};

/*
 * An anchor is a command that recurs. A round goes from one anchor to the `stride`th after it,
 * and an iteration is a round moved back by `lead` steps, to where the program's loop begins.
 */
struct pattern {
	uint32_t anchor; /* its label */
	bool after_wait; /* only those that follow a wait are anchors */
	size_t stride, lead;
	uint32_t opener; /* the label of an iteration's first step */

	/* Of the usual round: */
	uint64_t content; /* the sum of step_hash */
	uint64_t labels; /* the union of step_bit */
	size_t length;
	int64_t typical_ns;
	bool exact; /* most rounds have that content; otherwise only their times agree */
	bool steady; /* nearly all have it */

	int64_t inner_ns; /* the period of a loop inside it, or 0 */
	size_t inner_count;

	size_t first, last; /* the anchors at both ends of its rounds */
};

/* What a loop's share of the run is measured against. */
struct extent {
	int64_t span_ns;
	uint64_t steps, kernels;
};

/* The loop that accounts for most of steps[0..count), if one is beyond chance. */
bool pattern_find(const struct step *steps, size_t count, const struct extent *whole,
		  struct pattern *found);

/* From 0 to 2: the share of the time plus the share of the kernels. */
static inline double extent_weight(const struct extent *part, const struct extent *whole)
{
	const double time = MIN((double)part->span_ns / (double)MAX(whole->span_ns, 1), 1);

	if (!whole->kernels)
		return time + (double)part->steps / (double)MAX(whole->steps, 1);
	/* Uploads in a row are usually the set-up for the kernels. */
	return part->kernels ? time + (double)part->kernels / (double)whole->kernels : time / 2;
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
	return step->label == pattern->anchor && step->after_wait >= pattern->after_wait;
}

static inline bool is_timely(const struct pattern *pattern, int64_t duration_ns)
{
	return duration_ns - duration_ns / 3 <= pattern->typical_ns &&
	       duration_ns >= pattern->typical_ns - pattern->typical_ns / 3;
}

/* A loop is the stretch of rounds with the highest total of these. */
static inline int round_score(const struct pattern *pattern, uint64_t content, int64_t duration_ns)
{
	const bool same = content == pattern->content;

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
