/* The main loop, and its tables. */
#ifndef ANALYSIS_ITERATIONS_ITERATIONS_H
#define ANALYSIS_ITERATIONS_ITERATIONS_H

#include "analysis/analysis.h"
#include "analysis/iterations/recurrence.h"
#include "analysis/iterations/search.h"

/* The analyser's state. */
struct iterations {
	struct loop_search search;
	/* If there is a main loop: */
	const struct gpuprof_device *device;
	const struct gpuprof_process *process;
	struct recurrence recurrences[RECURRING_KINDS];
	/* The representative iteration, analysed by itself: */
	struct pipeline window;
	struct analysis part;
	char *differences[LOOP_SLOWEST + RECURRING_KINDS]; /* made when they are first asked for */
};

extern const struct analyser iteration_analyser;

/* The main loop's share of the run's kernels. */
double iterations_share(const struct iterations *iterations);
/* Did --loop name a loop? Returns 0, or -1 after saying why not. */
int iterations_check(const struct analysis *analysis);

#endif
