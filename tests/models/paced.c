/*
 * A model of an OpenCL runtime with one GPU, for one thread. It runs nothing: a launch is over at
 * once, and its event says that it took as many ns as the kernel's argument. So the true time of
 * launches that nobody timed is known. At exit it prints how many events it made, and left.
 */
#include "../../plugins/opencl/opencl.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define EXPORT __attribute__((visibility("default")))

struct _cl_kernel {
	char name[32];
	cl_ulong duration;
};

struct _cl_event {
	cl_ulong queued, start, end;
};

static _Atomic size_t events_made, events_left; /* a thread of the probe releases events too */
static cl_ulong busy_until;

static cl_int answer(const void *data, size_t length, size_t size, void *value, size_t *size_ret)
{
	if (value && size < length)
		return CL_INVALID_VALUE;
	if (value)
		memcpy(value, data, length);
	if (size_ret)
		*size_ret = length;
	return CL_SUCCESS;
}

EXPORT cl_int clGetPlatformIDs(cl_uint num_entries, cl_platform_id *platforms,
			       cl_uint *num_platforms)
{
	return CL_PLATFORM_NOT_FOUND_KHR;
}

EXPORT cl_int clGetDeviceInfo(cl_device_id device, cl_device_info param_name,
			      size_t param_value_size, void *param_value,
			      size_t *param_value_size_ret)
{
	if (param_name == CL_DEVICE_NAME)
		return answer("paced", sizeof("paced"), param_value_size, param_value,
			      param_value_size_ret);
	return param_name == CL_DEVICE_PLATFORM ? CL_SUCCESS : CL_INVALID_VALUE;
}

EXPORT cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
					     cl_command_queue_properties properties,
					     cl_int *errcode_ret)
{
	static char queues[16];
	static size_t count;

	return (cl_command_queue)&queues[count++ % sizeof(queues)];
}

EXPORT cl_kernel clCreateKernel(cl_program program, const char *kernel_name, cl_int *errcode_ret)
{
	cl_kernel kernel = calloc(1, sizeof(*kernel));

	if (kernel)
		snprintf(kernel->name, sizeof(kernel->name), "%s", kernel_name);
	return kernel;
}

EXPORT cl_int clGetKernelInfo(cl_kernel kernel, cl_kernel_info param_name, size_t param_value_size,
			      void *param_value, size_t *param_value_size_ret)
{
	return answer(kernel->name, strlen(kernel->name) + 1, param_value_size, param_value,
		      param_value_size_ret);
}

EXPORT cl_int clSetKernelArg(cl_kernel kernel, cl_uint arg_index, size_t arg_size,
			     const void *arg_value)
{
	memcpy(&kernel->duration, arg_value, sizeof(kernel->duration));
	return CL_SUCCESS;
}

EXPORT cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel,
				     cl_uint work_dim, const size_t *global_work_offset,
				     const size_t *global_work_size, const size_t *local_work_size,
				     cl_uint num_events_in_wait_list,
				     const cl_event *event_wait_list, cl_event *event)
{
	struct timespec now;

	if (!event)
		return CL_SUCCESS;
	*event = malloc(sizeof(**event));
	if (!*event)
		return CL_OUT_OF_HOST_MEMORY;
	clock_gettime(CLOCK_MONOTONIC, &now);

	const cl_ulong queued = (cl_ulong)now.tv_sec * 1000000000 + (cl_ulong)now.tv_nsec;
	const cl_ulong start = queued > busy_until ? queued : busy_until;

	busy_until = start + kernel->duration;
	**event = (struct _cl_event){queued, start, busy_until};
	events_made++;
	events_left++;
	return CL_SUCCESS;
}

EXPORT cl_int clFinish(cl_command_queue command_queue)
{
	return CL_SUCCESS;
}

EXPORT cl_int clGetEventInfo(cl_event event, cl_event_info param_name, size_t param_value_size,
			     void *param_value, size_t *param_value_size_ret)
{
	const cl_int status = CL_COMPLETE;

	return answer(&status, sizeof(status), param_value_size, param_value, param_value_size_ret);
}

EXPORT cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info param_name,
				      size_t param_value_size, void *param_value,
				      size_t *param_value_size_ret)
{
	const cl_ulong *time = param_name == CL_PROFILING_COMMAND_END	  ? &event->end
			       : param_name == CL_PROFILING_COMMAND_START ? &event->start
									  : &event->queued;

	return answer(time, sizeof(*time), param_value_size, param_value, param_value_size_ret);
}

EXPORT cl_int clReleaseEvent(cl_event event)
{
	free(event);
	events_left--;
	return CL_SUCCESS;
}

__attribute__((destructor)) static void print_events(void)
{
	printf("events_made %zu\nevents_left %zu\n", events_made, events_left);
}
