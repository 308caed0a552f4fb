/*
 * The time that a process has spent in builds, calls and ranges. Each figure is of a state together
 * with the earlier ones, so only a new call changes anything. All zeros has spent none.
 */
#ifndef ANALYSIS_HOST_TIME_H
#define ANALYSIS_HOST_TIME_H

#include "analysis/activity.h"

struct host_time {
	int64_t until_ns[HOST_STATES]; /* the latest end */
	int64_t outside_ns[HOST_STATES]; /* the time before that in none of those states */
};

/* At one moment. Each state includes those before it; spent_between splits an interval. */
struct spent {
	int64_t ns[HOST_STATES];
};

/* `time_ns` is not before the start of the latest call. */
static inline int64_t spent_in(const struct host_time *time, enum idle_cause state, int64_t time_ns)
{
	return MIN(time->until_ns[state], time_ns) - time->outside_ns[state];
}

static inline struct spent spent_at(const struct host_time *time, int64_t time_ns)
{
	return (struct spent){{spent_in(time, IDLE_BUILD, time_ns),
			       spent_in(time, IDLE_CALL, time_ns),
			       spent_in(time, IDLE_RANGE, time_ns)}};
}

/* In that state alone, which is not the first. */
static inline int64_t spent_between(const struct spent *from, const struct spent *to,
				    enum idle_cause state)
{
	return to->ns[state] - from->ns[state] - (to->ns[state - 1] - from->ns[state - 1]);
}

/* Calls come by start. Returns what had been spent by this one's. */
static inline struct spent host_time_add(struct host_time *time, enum idle_cause entered,
					 int64_t start_ns, int64_t end_ns)
{
	const struct spent spent = spent_at(time, start_ns);

#pragma GCC unroll 3
	for (size_t state = 0; state < HOST_STATES; state++) {
		if (state < entered)
			continue;
		time->outside_ns[state] = start_ns - spent.ns[state];
		time->until_ns[state] = MAX(time->until_ns[state], end_ns);
	}
	return spent;
}

#endif
