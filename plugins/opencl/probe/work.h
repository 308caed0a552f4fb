/* What a command does. The `work` column of calls.def is written with these and memory.h. */
#ifndef PROBE_WORK_H
#define PROBE_WORK_H

#include "calls.h"

#include <gpuprof/recorder.h>

enum work_kind {
	WORK_KERNEL,
	WORK_H2D,
	WORK_D2H,
	WORK_D2D,
	WORK_H2H,
	WORK_MAP,
	WORK_FILL,
	WORK_MIGRATE,
	WORK_FREE,
	WORK_INTEROP,
	WORK_BUFFER, /* a command buffer without a kernel */
	WORK_KINDS,
};

#define MAX_DIMENSIONS 3

struct work {
	uint32_t label; /* a kernel's; 0 until work_name gives others that of their call */
	uint8_t kind, dimensions;
	uint64_t bytes;
	size_t global[MAX_DIMENSIONS], local[MAX_DIMENSIONS]; /* local is 0 if the runtime chose */
};

/* What is known of a command before the runtime has checked it. */
struct guess {
	bool is_launch;
	uint32_t label; /* of a launch's kernel; 0 if that is not known */
	uint64_t size; /* in any unit */
};

#pragma GCC visibility push(hidden)

void work_start(void);
/* Both are for a kernel that the runtime has accepted. Free the name, which may be NULL. */
char *kernel_name(cl_kernel kernel);
uint32_t kernel_label(cl_kernel kernel);
struct guess guess_launch(cl_kernel kernel, cl_uint dimensions, const size_t *global);
void work_name(struct work *work, enum call_number call);
/* Returns their number. */
uint32_t work_attributes(const struct work *work,
			 struct gpuprof_entry_attribute attributes[2 * MAX_DIMENSIONS]);
/* The handle now stands for a new kernel. */
void kernel_created(cl_kernel kernel);

#pragma GCC visibility pop

static inline struct guess guess_size(uint64_t size)
{
	return (struct guess){.size = size};
}

static inline size_t along(const size_t *sizes, cl_uint dimensions, cl_uint axis)
{
	return sizes && axis < dimensions ? sizes[axis] : 0;
}

/* Inline and without a loop, so that it is built where it is kept. */
static inline struct work launch(cl_kernel kernel, cl_uint count, const size_t *global,
				 const size_t *local)
{
	return (struct work){
		.label = kernel_label(kernel),
		.kind = WORK_KERNEL,
		.dimensions = (uint8_t)(!global			 ? 0
					: count < MAX_DIMENSIONS ? count
								 : MAX_DIMENSIONS),
		.global = {along(global, count, 0), along(global, count, 1),
			   along(global, count, 2)},
		.local = {along(local, count, 0), along(local, count, 1), along(local, count, 2)},
	};
}

static inline struct work transfer(enum work_kind kind, uint64_t bytes)
{
	return (struct work){.kind = (uint8_t)kind, .bytes = bytes};
}

#endif
