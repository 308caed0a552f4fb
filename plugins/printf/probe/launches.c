/* Launches the twin in a kernel's place, with a buffer of its own. */
#include "collector.h"
#include "objects.h"

#include <errno.h>
#include <unistd.h>

struct call {
	cl_command_queue queue;
	bool is_task;
	cl_uint dimensions;
	const size_t *offset, *global, *local;
	cl_uint wait_count;
	const cl_event *wait_list;
	cl_event *event;
};

static cl_int enqueue(const struct call *call, cl_kernel kernel)
{
	if (call->is_task)
		return next->clEnqueueTask(call->queue, kernel, call->wait_count, call->wait_list,
					   call->event);
	return next->clEnqueueNDRangeKernel(call->queue, kernel, call->dimensions, call->offset,
					    call->global, call->local, call->wait_count,
					    call->wait_list, call->event);
}

/* The twin is left without the buffer, which may be released while the kernel lives on. */
static cl_int enqueue_with(const struct call *call, struct kernel *kernel, cl_mem memory)
{
	pthread_mutex_lock(&kernel->lock);

	cl_int error = next->clSetKernelArg(kernel->twin, kernel->buffer_index, sizeof(cl_mem),
					    memory ? &memory : NULL);

	if (!error)
		error = enqueue(call, kernel->twin);
	if (memory)
		next->clSetKernelArg(kernel->twin, kernel->buffer_index, sizeof(cl_mem), NULL);
	pthread_mutex_unlock(&kernel->lock);
	return error;
}

/* Empties the buffer, and enqueues the twin to follow that. */
static cl_int enqueue_launch(struct call call, struct kernel *kernel, struct launch *launch)
{
	cl_event *waits = malloc((call.wait_count + (size_t)1) * sizeof(cl_event));
	cl_int error = waits ? next->clEnqueueWriteBuffer(call.queue, launch->buffer->memory,
							  CL_FALSE, 0, sizeof(settings.header),
							  &settings.header, 0, NULL, waits)
			     : CL_OUT_OF_HOST_MEMORY;

	if (!error) {
		for (cl_uint i = 0; i < call.wait_count; i++)
			waits[i + 1] = call.wait_list[i];
		call.wait_count++;
		call.wait_list = waits;
		call.event = &launch->event;
		launch->called_ns = clock_ns();
		error = enqueue_with(&call, kernel, launch->buffer->memory);
		next->clReleaseEvent(waits[0]);
	}
	free(waits);
	return error;
}

static void describe(struct launch *launch, const struct call *call, const struct kernel *kernel)
{
	launch->build = build_retain(kernel->build);
	launch->dimensions = call->dimensions < DIMENSIONS ? call->dimensions : DIMENSIONS;
	launch->recording = recorder->recording();
	launch->label = kernel->label;
	memcpy(launch->kernel, kernel->name, strlen(kernel->name));
	if (!launch->recording)
		return;
	launch->track = recorder->thread_track(gettid());
	launch->range = recorder->current_range();
	launch->correlation = recorder->current_call();
	if (!launch->correlation)
		launch->correlation = recorder->new_correlation();
}

static cl_int launch_printing(const struct call *call, struct kernel *kernel)
{
	struct launch *launch = calloc(1, sizeof(*launch) + strlen(kernel->name) + 1);
	cl_int error = CL_OUT_OF_HOST_MEMORY;

	collector_make_room(call->queue);
	if (launch && (launch->buffer = buffer_take(&kernel->build->pools, call->queue, &error))) {
		error = enqueue_launch(*call, kernel, launch);
		if (error)
			buffer_give(&kernel->build->pools, launch->buffer, false);
	}
	if (!launch || error) {
		free(launch);
		return error;
	}
	if (call->event) {
		next->clRetainEvent(launch->event);
		*call->event = launch->event;
	}
	describe(launch, call, kernel);
	collector_add(launch);
	return CL_SUCCESS;
}

static cl_int launch_twin(const struct call *call, struct kernel *kernel)
{
	if (!call->wait_count != !call->wait_list)
		return CL_INVALID_EVENT_WAIT_LIST;
	/* One that does not print must still share the twin's program-scope variables. */
	if (!kernel->prints)
		return enqueue(call, kernel->twin);
	return kernel->wanted ? launch_printing(call, kernel) : enqueue_with(call, kernel, NULL);
}

static cl_int launch(const struct call *call, cl_kernel handle)
{
	struct kernel *kernel = object_find(&kernels, handle);

	if (!kernel)
		return enqueue(call, handle);

	const int saved = errno;
	const char *fault = kernel_fault(kernel);
	const cl_int refusal = fault ? CL_INVALID_KERNEL : launch_twin(call, kernel);

	errno = saved;
	if (!refusal)
		return CL_SUCCESS;

	/* If the call is at fault, the original gives the error. */
	const cl_int error = enqueue(call, handle);

	if (!error && kernel->prints && fault)
		recorder->warn("printf is left to the runtime in the kernel %s: %s", kernel->name,
			       fault);
	else if (!error && kernel->prints)
		recorder->warn("printf is left to the runtime in a launch of %s: with a buffer of "
			       "%u bytes, it failed with error %d",
			       kernel->name, settings.header.capacity, refusal);
	return error;
}

static cl_int enqueue_range(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
			    const size_t *offset, const size_t *global, const size_t *local,
			    cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
	return launch(&(struct call){queue, false, dimensions, offset, global, local, wait_count,
				     wait_list, event},
		      kernel);
}

static cl_int enqueue_task(cl_command_queue queue, cl_kernel kernel, cl_uint wait_count,
			   const cl_event *wait_list, cl_event *event)
{
	return launch(
		&(struct call){queue, true, 1, NULL, NULL, NULL, wait_count, wait_list, event},
		kernel);
}

void launches_hook(cl_icd_dispatch *table)
{
	table->clEnqueueNDRangeKernel = enqueue_range;
	table->clEnqueueTask = enqueue_task;
}
