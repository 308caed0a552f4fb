/* The main loop's tables, and the cut to some of its iterations. */
#ifndef ANALYSIS_ITERATIONS_ITERATIONS_H
#define ANALYSIS_ITERATIONS_ITERATIONS_H

#include "analysis/analysis.h"

extern const struct analyser iteration_analyser;

/*
 * Narrows the pipeline's cut to the iterations that it names, which takes a pass.
 * Returns 0, or -1 after saying why.
 */
int iterations_cut(struct pipeline *pipeline);

#endif
