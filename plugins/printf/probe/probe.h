/*
 * The program's own cl_program and cl_kernel objects are made as it asks, and answer all of its
 * questions. Beside one that prints stands a twin, built from rewritten source, which gets the same
 * arguments and is launched in its place.
 */
#ifndef PRINTF_PROBE_H
#define PRINTF_PROBE_H

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS

#include "../decode/buffer.h"
#include "../settings.h"
#include "guest/clock.h"
#include "guest/threads.h"

#include <gpuprof/opencl-hook.h>
#include <pthread.h>
#include <stdatomic.h>

struct settings {
	struct buffer_header header; /* of an empty buffer */
	bool echo, filters_items;
	const char *kernels; /* NULL for all */
	struct table formats;
};

extern const cl_icd_dispatch *next;
extern const struct gpuprof_recorder *recorder;
extern struct settings settings;

/* Each sets the functions that its file takes over. */
void programs_hook(cl_icd_dispatch *table);
void kernels_hook(cl_icd_dispatch *table);
void launches_hook(cl_icd_dispatch *table);
void waits_hook(cl_icd_dispatch *table);

#endif
