/*
 * The search for loops sees a run with its gaps cut out. A join is where one was. This puts the
 * times of the results back. All zeros has no joins.
 */
#ifndef ANALYSIS_ITERATIONS_JOINS_H
#define ANALYSIS_ITERATIONS_JOINS_H

#include "host/memory.h"

#include <stdbool.h>

struct join {
	int64_t time_ns; /* of the first command after it, without the gaps */
	int64_t shift_ns; /* what has been cut out up to there */
};

_Static_assert(offsetof(struct join, time_ns) == 0, "COUNT_BEFORE looks there");

struct joins {
	VEC(struct join) all;
	int64_t last_ns; /* the latest end of a command, without the gaps */
};

static inline int64_t joins_shift_ns(const struct joins *joins)
{
	return joins->all.count ? joins->all.at[joins->all.count - 1].shift_ns : 0;
}

/* Cuts out the time before a command, which is on the run's clock. */
void joins_add(struct joins *joins, int64_t time_ns);
/* Is there one after `from_ns`, and no later than `to_ns`? */
bool joins_between(const struct joins *joins, int64_t from_ns, int64_t to_ns);
/* A time on the run's clock. */
int64_t joins_restore(const struct joins *joins, int64_t time_ns);

#endif
