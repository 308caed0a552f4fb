/*
 * What tracing adds to a command, for the budget. Hosts differ severalfold, and so do stacks, so
 * it is taken to be as long as a traced command's whole call. docs/budget.md has the evidence.
 */
#include "probe.h"

#define LEAST_COMMAND_NS 5000
/* A call that takes longer has waited for the card. */
#define LONGEST_CALL_NS (60 * NS_PER_US)
#define SMOOTHING 8
#define UNTRACED_DIVISOR 5
/* A short wait for the card looks like a slow host, but makes an idle CUPTI no dearer. */
#define MOST_UNTRACED_NS 3000

/* Threads may overwrite each other's updates, which costs a little precision and no lock. */
static _Atomic int64_t call_ns = LEAST_COMMAND_NS;

void costs_note_call(int64_t ns)
{
	if (ns <= LONGEST_CALL_NS)
		atomic_store_explicit(&call_ns, call_ns + (ns - call_ns) / SMOOTHING,
				      memory_order_relaxed);
}

int64_t costs_of_command(void)
{
	return MAX(call_ns, LEAST_COMMAND_NS);
}

int64_t costs_of_untraced(void)
{
	return MIN(costs_of_command() / UNTRACED_DIVISOR, MOST_UNTRACED_NS);
}

int64_t costs_of_graph(enum replay replay)
{
	static const int64_t node_ns[] = {
		[REPLAY_TRACED] = 1500, [REPLAY_AFTER_WAIT] = 200, [REPLAY_QUEUED] = 6};

	return graphs_usual_nodes() * node_ns[replay];
}
