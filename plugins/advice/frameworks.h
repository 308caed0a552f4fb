/* Which frameworks launched a run's kernels. */
#ifndef ADVICE_FRAMEWORKS_H
#define ADVICE_FRAMEWORKS_H

#include <gpuprof/sink.h>

/* One that is built on another comes before it. */
enum framework {
	LIGHTNING,
	GENERATE, /* the decoding loop of transformers */
	TRITON,
	PYTORCH,
	JAX,
	CUPY,
	PYOPENCL,
	CUDA,
	OPENCL,
	FRAMEWORKS,
};

/* A bit for each that launched a fifth of the kernels or more. */
uint32_t frameworks_of(const struct gpuprof_report *report);

#endif
