/* Estimates the iterations of the main loop that a budget left out. */
#ifndef ANALYSIS_ITERATIONS_UNTRACED_H
#define ANALYSIS_ITERATIONS_UNTRACED_H

#include "analysis/gaps.h"
#include "analysis/iterations/loop_stats.h"

/* All zeros if there are none, or nothing can be said. */
struct untraced {
	struct amount count;
	double period_ns;
};

/* `process` may be NULL. The loop is of all its commands on a device, and not of one queue's. */
struct untraced untraced_estimate(const struct loop *loop, const struct process_gaps *process,
				  const char *backend);

#endif
