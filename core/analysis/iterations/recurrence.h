/* What a loop does only in every Nth iteration. */
#ifndef ANALYSIS_ITERATIONS_RECURRENCE_H
#define ANALYSIS_ITERATIONS_RECURRENCE_H

#include "analysis/iterations/loop_stats.h"

enum recurring {
	RECURRING_SLOW,
	RECURRING_WORK, /* more commands, in iterations that are not slow */
	RECURRING_KINDS,
};

struct recurrence {
	size_t every; /* 0 if nothing recurs */
	size_t count;
	size_t example; /* in the list: the one nearest to their mean duration */
	int64_t over_ns; /* slow ones are longer than this */
	int64_t excess_ns, busy_excess_ns; /* their mean over the others' */
};

struct recurrence recurrence_find(const struct loop *loop, enum recurring kind);

#endif
