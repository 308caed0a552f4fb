/*
 * The dependency graph of some steady steps: the calls of the loop's process, its commands, and
 * what each had to wait for. Replaying it as it is gives back the recorded times.
 */
#ifndef ANALYSIS_STEP_GRAPH_H
#define ANALYSIS_STEP_GRAPH_H

#include "analysis/iterations/iterations.h"

/* What the host did between two calls. */
enum host_work {
	HOST_OWN,
	HOST_INPUT, /* it made or awaited the step's input */
	HOST_STALL, /* only some steps have it */
};

/* The times that a mend may change. */
struct timing {
	int64_t gap_ns; /* before it: the host's own work, or the least pause on a queue */
	int64_t own_ns; /* a command's duration, or a call's without its waiting */
	int64_t lag_ns; /* from a command's call to its start, or from the awaited end to a call's
			 */
	bool waits; /* of a call, for `awaited` */
	/* The gap is spent waiting for a producer, which delivers no sooner for being asked sooner.
	 */
	bool paced;
};

/* A call or a command. */
struct node {
	const struct gpuprof_label *label;
	const struct gpuprof_track *track;
	const struct gpuprof_stack *stack;
	enum role role;
	int64_t start_ns, end_ns;
	uint64_t bytes, correlation;
	struct timing timing;
	const struct node *before; /* the host's previous call, or the queue's previous command */

	/* Of a command: */
	bool pageable, in_graph;
	const struct node *call;
	const struct node *event; /* a command on another queue, which it started right after */

	/* Of a call: */
	const struct node *command; /* the first that it asked for */
	const struct node *awaited; /* the last command that ended before it returned */
	const struct node *beside; /* of a wait: the last one of any other queue */
	const struct node *drained; /* like `awaited`, for a wait in its gap that no call shows */
	enum host_work work;
	int32_t tid; /* of the thread whose work its gap is */
};

/* A call is there twice, since a command can come between its start and its end. */
struct moment {
	int64_t ns;
	enum {
		CALL_ENDS,
		CALL_STARTS,
		COMMAND_STARTS
	} kind;
	uint32_t node;
};

/* A sample of a thread, or a marked range. */
struct glimpse {
	const struct gpuprof_track *track;
	const struct gpuprof_stack *stack;
	const char *name;
	int64_t start_ns, end_ns;
	double weight_ns;
	bool in_loader; /* of a sample: its stack is in code that loads input */
};

typedef VEC(struct glimpse) glimpse_vec;

struct graph {
	const struct iteration *first; /* in the loop's list, followed by `steps` more */
	size_t steps;
	VEC(struct node) nodes; /* by start */
	VEC(struct moment) moments; /* by time */
	const struct node *opener, *closer; /* the first commands of those two iterations */
	glimpse_vec samples, input_ranges;
	int64_t kernel_ns, transfer_ns; /* the sums of its commands */
	double pinned_bytes_per_ns; /* the rate of its large copies from pinned memory, or 0 */
};

/*
 * Chooses the steps, unless `first` and `steps` are set. Returns false if the records do not allow
 * a graph. Free it either way.
 */
bool graph_build(struct graph *graph, const struct analysis *analysis,
		 const struct iterations *iterations);
/* Its stages: */
void graph_link(struct graph *graph);
/* Sets `tid`, `work` and `paced` for each call, and keeps `drained` only where the host waited. */
void graph_classify(struct graph *graph, const struct iterations *iterations);
void graph_free(struct graph *graph);

static inline bool node_is_command(const struct node *node)
{
	return node->role <= IS_OTHER;
}

static inline bool node_is_transfer(const struct node *node)
{
	return node && (node->role == IS_H2D || node->role == IS_D2H);
}

static inline int64_t graph_end_ns(const struct graph *graph)
{
	return graph->first[graph->steps].start_ns;
}

#endif
