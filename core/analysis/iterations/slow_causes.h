/* Says in words why an iteration was slow. */
#ifndef ANALYSIS_ITERATIONS_SLOW_CAUSES_H
#define ANALYSIS_ITERATIONS_SLOW_CAUSES_H

#include "analysis/analysis.h"
#include "analysis/iterations/loop_stats.h"

/* Says in what `slow` took longer than `usual`, by reading both again. The caller frees it. */
char *slow_causes_describe(const struct analysis *analysis, const struct iteration *slow,
			   const struct iteration *usual, const struct gpuprof_device *device);

#endif
