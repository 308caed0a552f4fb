/* What blocking calls waited for: the commands of their process that ended during them. */
#ifndef ANALYSIS_WAITS_H
#define ANALYSIS_WAITS_H

#include "host/memory.h"

#include <gpuprof/record.h>

struct wait {
	const struct gpuprof_label *call, *command; /* no command: the rest of the call's time */
	uint64_t count;
	int64_t total_ns;
};

typedef VEC(struct wait) wait_vec;

struct stack_wait {
	const struct gpuprof_stack *stack;
	int64_t total_ns;
};

struct waits {
	VEC(struct stack_wait) stacks; /* by the id of the call's stack */
	VEC(wait_vec) calls; /* by the call's label id, then by the command's plus 1 */
};

/* A thread's latest outermost call. */
struct waiter {
	const struct gpuprof_label *call;
	const struct gpuprof_stack *stack;
	uint64_t correlation;
	int64_t start_ns, end_ns;
	int64_t covered_ns, covered_until_ns; /* by commands */
	bool blocking;
	wait_vec unsure; /* until the call proves to be blocking */
};

/* The part of a command that a waiter needs. */
struct awaited {
	const struct gpuprof_label *label;
	uint64_t correlation; /* 0 for a kernel, whose launch is never taken for blocking by it */
	int64_t start_ns, end_ns;
};

void waiter_add_unsure(struct waiter *waiter, const struct gpuprof_label *command, int64_t ns);
/* Returns whether the call blocked. */
bool waits_close(struct waits *waits, struct waiter *waiter);
/* Largest first. The caller frees it. */
wait_vec waits_list(const struct waits *waits);
void waits_free(struct waits *waits);

static inline void waits_add(struct waits *waits, struct wait wait)
{
	wait_vec *commands = vec_slot(&waits->calls, wait.call->id);
	const uint32_t index = wait.command ? wait.command->id + 1 : 0;
	struct wait *sum = vec_slot(commands, index);

	sum->call = wait.call;
	sum->command = wait.command;
	sum->count += wait.count;
	sum->total_ns += wait.total_ns;
}

/* Where commands overlap, the time goes to the one that started first. */
__attribute__((always_inline)) static inline void
waits_cover(struct waits *waits, struct waiter *waiter, const struct awaited *command)
{
	const int64_t from_ns = MAX(command->start_ns, waiter->covered_until_ns);
	const int64_t to_ns = MIN(command->end_ns, waiter->end_ns);
	const int64_t ns = MAX(to_ns - from_ns, 0);

	waiter->covered_ns += ns;
	waiter->covered_until_ns = MAX(waiter->covered_until_ns, to_ns);
	if (!waiter->blocking)
		waiter->blocking =
			command->correlation && command->correlation == waiter->correlation;
	if (waiter->blocking)
		waits_add(waits, (struct wait){waiter->call, command->label, 1, ns});
	else
		waiter_add_unsure(waiter, command->label, ns);
}

/* Spares the quick calls, which are nearly all, a look at the commands in progress. */
static inline bool waiter_may_block(const struct waiter *waiter)
{
	return waiter->blocking || waiter->end_ns - waiter->start_ns >= 10000;
}

/* Device times can be a few microseconds off the host's, so a command may seem to end late. */
static inline bool waiter_outlasts(const struct waiter *waiter, const struct awaited *command)
{
	return command->end_ns > waiter->start_ns &&
	       command->end_ns - MIN((command->end_ns - command->start_ns) / 4, 20000) <=
		       waiter->end_ns;
}

#endif
