/* Replays the graph of the steady steps, as recorded or with a cause mended. */
#ifndef ANALYSIS_STEP_REPLAY_H
#define ANALYSIS_STEP_REPLAY_H

#include "analysis/step/graph.h"

/* Changes the times of any calls and commands. `also` is another to apply first, or NULL. */
struct mend {
	void (*change)(const struct node *node, struct timing *timing, const void *context);
	const void *context;
	const struct mend *also;
};

/* A node's time on the critical path, in all the steps together. */
struct critical {
	int64_t gap_ns, own_ns;
};

/* The mean length of a step. `mend` may be NULL. */
double replay(const struct graph *graph, const struct mend *mend);
/* One for each node. A command's gap is its launch latency, or its queue's pause. */
struct critical *replay_critical_path(const struct graph *graph);

#endif
