/*
 * Charges each gap on a device to what the thread that ended it was doing. Most gaps are shorter
 * than the time between samples, so gaps between the same two calls are pooled, and each pool's
 * measured length is shared among the samples that fell into it. All zeros is a new one.
 */
#ifndef ANALYSIS_CODE_BLAME_H
#define ANALYSIS_CODE_BLAME_H

#include "analysis/code/history.h"

struct charge {
	const struct gpuprof_stack *stack;
	const char *state;
	/* If set, no sample has the place: it lies between this call and that of `stack`. */
	const struct gpuprof_stack *after;
	double idle_ns, startup_ns;
};

/* What another thread did while one waited, and the device idled. */
struct help {
	const struct gpuprof_location *waiter, *worker;
	double ns, startup_ns;
};

struct blame {
	struct history history;
	struct map charges, helps;
	struct map pools, shares;
	VEC(struct shortcut) shortcuts; /* by the id of a command's stack */
	uint64_t visits;
};

/* `startup` says that it is the first command of its stack. */
void blame_gap(struct blame *blame, const struct action *action, const struct asker *asker,
	       bool startup);
void blame_finish(struct blame *blame);
void blame_free(struct blame *blame);

#endif
