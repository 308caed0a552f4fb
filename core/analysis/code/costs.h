/* What each stack cost. All the tables of code are sums of these. */
#ifndef ANALYSIS_CODE_COSTS_H
#define ANALYSIS_CODE_COSTS_H

#include "host/memory.h"

#include <gpuprof/record.h>

struct cost {
	uint64_t launches;
	int64_t kernel_ns, transfer_ns, wait_ns, build_ns, idle_ns;
	int64_t startup_ns; /* the part of idle_ns that ended in a stack's first command */
};

struct stack_cost {
	const struct gpuprof_stack *stack; /* NULL if it cost nothing itself */
	uint64_t enqueued; /* a bit for each pairing of process and device, once it has had a
			      command */
	struct cost cost;
};

typedef VEC(struct stack_cost) cost_vec; /* by the stack's id */

static inline struct stack_cost *cost_of(cost_vec *costs, const struct gpuprof_stack *stack)
{
	struct stack_cost *cost = vec_slot(costs, stack->id);

	cost->stack = stack;
	return cost;
}

#endif
