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

/* Spares the usual gap its searches. */
struct shortcut {
	struct pool *pool;
	struct charge *latency;
};

struct blame {
	struct history history;
	struct map charges, helps;
	struct map pools, shares;
	VEC(struct shortcut) shortcuts; /* by the id of a command's stack */
	uint64_t visits;
};

/* These two are for blame_gap. `time` is the part of a gap before its command was asked for. */
struct charge *blame_latency(struct blame *blame, const struct gpuprof_stack *stack);
void blame_host(struct blame *blame, const struct asker *asker, struct period time, bool startup);
void blame_finish(struct blame *blame);
void blame_free(struct blame *blame);

static inline void charge_add(struct charge *charge, double ns, bool startup)
{
	charge->idle_ns += ns;
	if (startup)
		charge->startup_ns += ns;
}

/* `startup` says that it is the first command of its stack. */
static inline void blame_gap(struct blame *blame, const struct action *action,
			     const struct asker *asker, bool startup)
{
	struct shortcut *shortcut = vec_slot(&blame->shortcuts, asker->stack->id);
	const int64_t end_ns = action->span->start_ns, from_ns = end_ns - action->idle_ns;
	const int64_t asked_ns = asker->thread ? MAX(action->asked_ns, from_ns) : from_ns;

	if (UNLIKELY(!shortcut->latency))
		shortcut->latency = blame_latency(blame, asker->stack);
	charge_add(shortcut->latency, (double)(end_ns - asked_ns), startup);
	if (asked_ns != from_ns)
		blame_host(blame, asker, (struct period){from_ns, asked_ns}, startup);
}

#endif
