/* One loop's iterations and their statistics, in bounded memory. All zeros is an empty one. */
#ifndef ANALYSIS_ITERATIONS_LOOP_STATS_H
#define ANALYSIS_ITERATIONS_LOOP_STATS_H

#include "analysis/iterations/anchors.h"

#define LOOP_LISTED 131072
#define LOOP_SLOWEST 8

struct iteration {
	int64_t start_ns;
	int64_t asked_ns; /* when the call for its first command began */
	int64_t duration_ns, busy_ns;
	uint32_t commands;
	bool usual; /* in its commands */
	bool after_gap; /* what came just before it was not recorded */
};

struct numbered_iteration {
	uint64_t number; /* from 1 */
	struct iteration iteration;
};

struct loop {
	struct pattern pattern;
	uint32_t track, pairing; /* of its first command */
	bool of_one_track;
	uint64_t count;
	int64_t start_ns, end_ns;
	struct extent covered;
	VEC(struct iteration) list; /* the first LOOP_LISTED */

	/* Where these iterations start and end, even if they are not listed. */
	uint64_t wanted_first, wanted_last;
	int64_t wanted_from_ns, wanted_to_ns;

	/* From the listed ones: */
	int64_t median_ns, slow_ns; /* an iteration longer than slow_ns is slow */
	/* One or two far longer than the other slow ones, as when their work is first compiled. */
	int64_t once_ns, once_excess_ns; /* they are longer than this, and by so much than those */
	uint64_t representative;
	size_t warm_up; /* so many at the start are slow, or most of them are */
	uint64_t warm_up_slow;
	int64_t warm_up_ns, warm_up_slow_ns;
	/* From all but the last, whose end is not marked by another's start: */
	uint64_t measured, slow, usual, agreements;
	int64_t min_ns, max_ns, total_ns, slow_total_ns, busy_ns;
	double squares; /* of the differences from the median, without the slow ones */
	struct numbered_iteration slowest[LOOP_SLOWEST];
};

void loop_add(struct loop *loop, const struct iteration *iteration);
/* `last` is NULL if the loop ends with the one before. */
void loop_end(struct loop *loop, const struct iteration *last);

/* The mean of the iterations that are not slow, and their standard deviation as a share of it. */
double loop_period_ns(const struct loop *loop);
double loop_spread(const struct loop *loop);
/* The mean after the warm-up. Slow iterations count if they come again and again. */
double loop_steady_ns(const struct loop *loop);
bool loop_stalls_recur(const struct loop *loop);
double loop_confidence(const struct loop *loop);

/* Reorders the values. `share` is from 0, for the least, to 1. */
int64_t quantile(int64_t *values, size_t count, double share);

#endif
