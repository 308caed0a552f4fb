/*
 * Lets another backend's probe stand between the OpenCL probe and the runtime.
 *
 * That backend sets `needs` to "opencl", and its `prepare` appends its probe's path to
 * GPUPROF_OPENCL_HOOKS. Hooks are chained in that order, the first nearest to the program. What a
 * hook asks of `next` on its own is not recorded as the program's.
 */
#ifndef GPUPROF_OPENCL_HOOK_H
#define GPUPROF_OPENCL_HOOK_H

#include <CL/cl_icd.h>
#include <gpuprof/recorder.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GPUPROF_OPENCL_HOOKS "GPUPROF_OPENCL_HOOKS"

struct gpuprof_opencl_hook {
	uint32_t size;
	uint32_t table_size; /* of both tables, in bytes; other headers may make theirs longer */
	const struct gpuprof_recorder *recorder;
	/* Its entries may change later, so keep the pointer and not a copy. */
	const cl_icd_dispatch *next;
	/* All NULL. Set the functions to take over. */
	cl_icd_dispatch *overrides;
};

/* A hook defines this. It is called once, and must make no OpenCL call. */
GPUPROF_EXPORT void gpuprof_opencl_hook_v1(const struct gpuprof_opencl_hook *hook);

#ifdef __cplusplus
}
#endif

#endif
