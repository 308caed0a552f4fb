/* What faster kernels would gain: in the typical step, or in a run that has no loop. */
#ifndef NVIDIA_KERNELS_GAIN_H
#define NVIDIA_KERNELS_GAIN_H

#include "kernels.h"

/* The run's main loop. All zeros if it has none. */
struct loop {
	int64_t start_ns, end_ns, period_ns, count;
	int64_t typical_start_ns, typical_ns; /* of the representative step */
};

/* By what factor a launch of that many blocks would be faster; 1 if it has no fault. */
typedef double (*speedup_fn)(const void *context, const struct kernel *kernel, double blocks);

/* Of the launches with the fault, in the loop if there is one. */
struct gain {
	const struct kernel *worst; /* the one that would save most; NULL if there is none */
	struct gpuprof_finding finding; /* with an example of that, the costs and the prediction */
	double blocks; /* of the example */
	uint64_t launches;
	int64_t total_ns, kernel_ns; /* theirs, and that of all kernels on the same device */
	double share; /* of the step or the run that would go */
};

struct loop loop_read(const struct gpuprof_analysis *analysis);
/* With `alone`, only the worst kernel is mended. */
struct gain gain_measure(struct kernels *kernels, const struct gpuprof_analysis *analysis,
			 speedup_fn speedup, const void *context, bool alone);

#endif
