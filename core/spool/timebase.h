/* Turns ticks into ns, by straight lines between moments that were read on both clocks. */
#ifndef SPOOL_TIMEBASE_H
#define SPOOL_TIMEBASE_H

#include "guest/clock.h"
#include "host/memory.h"

struct timebase {
	VEC(struct clock_pair) pairs;
	/* The line last used, and the ticks [low, high) that it serves. */
	struct clock_pair origin;
	double ns_per_tick;
	int64_t low, high;
};

/* In any order. A pair that would make time run backwards is ignored. */
void timebase_add(struct timebase *timebase, struct clock_pair pair);
/* Finds the line for these ticks. False if there is none. */
bool timebase_seek(struct timebase *timebase, int64_t ticks);
void timebase_free(struct timebase *timebase);

/* For ticks in [low, high). */
static inline int64_t timebase_on_line(const struct timebase *timebase, int64_t ticks)
{
	return timebase->origin.ns +
	       (int64_t)((double)(ticks - timebase->origin.ticks) * timebase->ns_per_tick);
}

/* Needs at least one pair. Returns -1 for ticks that no clock could have given. */
static inline int64_t timebase_ns(struct timebase *timebase, int64_t ticks)
{
	if ((ticks < timebase->low || ticks >= timebase->high) && !timebase_seek(timebase, ticks))
		return -1;
	return timebase_on_line(timebase, ticks);
}

#endif
