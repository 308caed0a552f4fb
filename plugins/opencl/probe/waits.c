/* The `outer` table: calls that tell the program of a command's end, or depend on one. */
#include "collect.h"
#include "poller.h"
#include "probe.h"

#include <string.h>

static cl_int finish(cl_command_queue handle)
{
	struct queue *queue = queue_find(handle);
	const uint64_t added = queue ? queue->added : 0;
	const cl_int error = timed.clFinish(handle);

	if (queue)
		sweep_after_finish(queue, error ? 0 : added);
	return error;
}

static cl_int wait_for_events(cl_uint count, const cl_event *events)
{
	const cl_int error = timed.clWaitForEvents(count, events);

	if (!error || error == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
		sweep_after_wait(NULL, events, count);
	return error;
}

static cl_int get_event_info(cl_event event, cl_event_info what, size_t size, void *value,
			     size_t *size_ret)
{
	if (what == CL_EVENT_REFERENCE_COUNT)
		sweep_after_wait(NULL, NULL, 0);

	const cl_int error = timed.clGetEventInfo(event, what, size, value, size_ret);
	cl_int status = CL_QUEUED;

	if (!error && value && what == CL_EVENT_COMMAND_EXECUTION_STATUS)
		memcpy(&status, value, sizeof(status));
	if (status <= CL_COMPLETE)
		sweep_after_wait(NULL, &event, 1);
	return error;
}

static cl_int get_profiling_info(cl_event event, cl_profiling_info what, size_t size, void *value,
				 size_t *size_ret)
{
	const cl_int error = timed.clGetEventProfilingInfo(event, what, size, value, size_ret);

	if (!error)
		sweep_after_wait(NULL, &event, 1);
	return error;
}

/* An event that we hold keeps other objects alive. Letting go first makes their counts right. */
#define COUNT_QUERY(function, name, type, count) \
	static cl_int function(type object, cl_uint what, size_t size, void *value, \
			       size_t *size_ret) \
	{ \
		if (what == (count)) \
			sweep_after_wait(NULL, NULL, 0); \
		return timed.name(object, what, size, value, size_ret); \
	}
COUNT_QUERY(get_queue_info, clGetCommandQueueInfo, cl_command_queue, CL_QUEUE_REFERENCE_COUNT)
COUNT_QUERY(get_context_info, clGetContextInfo, cl_context, CL_CONTEXT_REFERENCE_COUNT)
COUNT_QUERY(get_memory_info, clGetMemObjectInfo, cl_mem, CL_MEM_REFERENCE_COUNT)
COUNT_QUERY(get_kernel_info, clGetKernelInfo, cl_kernel, CL_KERNEL_REFERENCE_COUNT)

/* A destructor callback cannot come while we hold an event, and the program may wait for it. */
static _Atomic bool has_destructors;

static cl_int on_context_end(cl_context context, context_fn function, void *data)
{
	has_destructors = true;
	return timed.clSetContextDestructorCallback(context, function, data);
}

static cl_int on_memory_end(cl_mem memory, memory_fn function, void *data)
{
	has_destructors = true;
	return timed.clSetMemObjectDestructorCallback(memory, function, data);
}

static cl_int release_memory(cl_mem memory)
{
	if (has_destructors)
		poller_start();
	return timed.clReleaseMemObject(memory);
}

static void let_go(void)
{
	sweep_after_wait(NULL, NULL, 0);
	if (has_destructors)
		poller_start();
}

static cl_int release_queue(cl_command_queue queue)
{
	/* In this order, since some runtimes finish a queue when it is released. */
	const cl_int error = timed.clReleaseCommandQueue(queue);

	let_go();
	return error;
}

static cl_int release_context(cl_context context)
{
	let_go();
	return timed.clReleaseContext(context);
}

static cl_int enqueue_marker(cl_command_queue queue, cl_uint count, const cl_event *list,
			     cl_event *event)
{
	queue_note_wait_list(queue_find(queue), count);
	return timed.clEnqueueMarkerWithWaitList(queue, count, list, event);
}

static cl_int enqueue_barrier(cl_command_queue queue, cl_uint count, const cl_event *list,
			      cl_event *event)
{
	queue_note_wait_list(queue_find(queue), count);
	return timed.clEnqueueBarrierWithWaitList(queue, count, list, event);
}

static cl_int enqueue_wait(cl_command_queue queue, cl_uint count, const cl_event *list)
{
	queue_note_wait_list(queue_find(queue), count);
	return timed.clEnqueueWaitForEvents(queue, count, list);
}

struct callback {
	event_fn function;
	void *data;
};

static void on_event(cl_event event, cl_int status, void *data)
{
	const struct callback callback = *(const struct callback *)data;

	free(data);
	sweep_around_callback(callback.function, event, status, callback.data);
}

static cl_int set_event_callback(cl_event event, cl_int when, event_fn function, void *data)
{
	struct callback *callback = function ? malloc(sizeof(*callback)) : NULL;

	if (!callback)
		return timed.clSetEventCallback(event, when, function, data);
	*callback = (struct callback){function, data};

	const cl_int error = timed.clSetEventCallback(event, when, on_event, callback);

	if (error)
		free(callback);
	return error;
}

const cl_icd_dispatch outer_overrides = {
	.clBuildProgram = build_program,
	.clCompileProgram = compile_program,
	.clFinish = finish,
	.clWaitForEvents = wait_for_events,
	.clGetEventInfo = get_event_info,
	.clGetEventProfilingInfo = get_profiling_info,
	.clGetCommandQueueInfo = get_queue_info,
	.clGetContextInfo = get_context_info,
	.clGetMemObjectInfo = get_memory_info,
	.clGetKernelInfo = get_kernel_info,
	.clReleaseCommandQueue = release_queue,
	.clReleaseContext = release_context,
	.clReleaseMemObject = release_memory,
	.clSetContextDestructorCallback = on_context_end,
	.clSetMemObjectDestructorCallback = on_memory_end,
	.clEnqueueMarkerWithWaitList = enqueue_marker,
	.clEnqueueBarrierWithWaitList = enqueue_barrier,
	.clEnqueueWaitForEvents = enqueue_wait,
	.clSetEventCallback = set_event_callback,
};
