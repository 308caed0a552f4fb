/* What the samples say of the gaps between the host's calls. */
#ifndef ANALYSIS_STEP_HOST_PROFILE_H
#define ANALYSIS_STEP_HOST_PROFILE_H

#include "analysis/step/graph.h"

/* Of one thread. */
struct interval {
	int64_t from_ns, to_ns;
	int32_t tid;
};

struct host_profile {
	const struct node *longest; /* the call after the longest gap, or NULL */
	const struct gpuprof_stack *stack; /* of the line that took most; unsampled, that call's */
	/* The rest needs samples. */
	double share; /* of that line */
	const char *state; /* the commonest there */
	const struct gpuprof_location *inside; /* a function below it that took half, or NULL */
	bool in_loader, waits;
	/* What the run's other threads did while it waited. */
	size_t workers;
	const struct gpuprof_location *workers_site;
	double workers_share;
};

typedef bool (*gap_filter)(const struct node *call, const void *context);

/* Of the gaps before the chosen calls. */
struct host_profile host_profile_of(const struct graph *graph, gap_filter chosen,
				    const void *context);

struct interval gap_of(const struct node *call);
/* Of a range, a function or a file. */
bool names_input(const char *name);
/* `verdicts` is by location id, and spares later stacks the matching of names. */
bool stack_is_in_loader(const struct gpuprof_stack *stack, byte_vec *verdicts);
bool glimpse_is_waiting(const struct glimpse *sample);
/* The part of its weight that lies in the interval. */
double glimpse_weight_in(const struct glimpse *sample, const struct interval *interval);

#endif
