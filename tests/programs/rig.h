/* OpenCL set-up for the test programs and the benchmarks. Any failure ends the program. */
#ifndef TESTS_RIG_H
#define TESTS_RIG_H

#include "../../plugins/opencl/opencl.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RIG_BUFFER_SIZE 65536

#define OK(call) rig_check(call, #call)
/* For a call that takes &error. */
#define MADE(call) \
	({ \
		cl_int error = CL_SUCCESS; \
		__typeof__(call) made = call; \
		rig_check(error, #call); \
		made; \
	})

struct rig {
	cl_device_id device;
	cl_context context;
	cl_command_queue queue;
	cl_program program;
	cl_kernel tick; /* with `buffer` as its argument; `tock` is the program's other kernel */
	cl_mem buffer;
};

void rig_check(cl_int error, const char *what);
/* The first device of the first platform that has one. */
cl_device_id rig_device(void);
/* Without a program. */
struct rig rig_open_bare(cl_device_id device, cl_command_queue_properties properties);
struct rig rig_open(cl_command_queue_properties properties);
cl_kernel rig_kernel(const struct rig *rig, const char *name);
cl_command_queue rig_queue(const struct rig *rig, cl_command_queue_properties properties);
/* One work-item, after `gate` if that is not NULL. */
void rig_launch(cl_command_queue queue, cl_kernel kernel, cl_event gate, cl_event *event);
cl_ulong rig_time(cl_event event, cl_profiling_info what);

#endif
