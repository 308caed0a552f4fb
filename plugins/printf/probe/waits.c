/* The calls by which a program learns that a launch has ended. Its text comes first. */
#include "collector.h"

#define THEN_COLLECT(condition, call) \
	__typeof__(call) const result = call; \
	if (condition) \
		collect(); \
	return result

#define EVENTS cl_uint wait_count, const cl_event *wait_list, cl_event *event
#define PASS_EVENTS wait_count, wait_list, event

static cl_int finish(cl_command_queue queue)
{
	THEN_COLLECT(true, next->clFinish(queue));
}

static cl_int wait_for_events(cl_uint count, const cl_event *events)
{
	THEN_COLLECT(true, next->clWaitForEvents(count, events));
}

/* Some runtimes finish a queue when it is released. */
static cl_int release_queue(cl_command_queue queue)
{
	THEN_COLLECT(true, next->clReleaseCommandQueue(queue));
}

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
			  size_t size, void *data, EVENTS)
{
	THEN_COLLECT(blocking, next->clEnqueueReadBuffer(queue, buffer, blocking, offset, size,
							 data, PASS_EVENTS));
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
			   size_t size, const void *data, EVENTS)
{
	THEN_COLLECT(blocking, next->clEnqueueWriteBuffer(queue, buffer, blocking, offset, size,
							  data, PASS_EVENTS));
}

#define RECTANGLE(function, name, pointer) \
	static cl_int function(cl_command_queue queue, cl_mem buffer, cl_bool blocking, \
			       const size_t *origin, const size_t *host_origin, \
			       const size_t *region, size_t row, size_t slice, size_t host_row, \
			       size_t host_slice, pointer data, EVENTS) \
	{ \
		THEN_COLLECT(blocking, \
			     next->name(queue, buffer, blocking, origin, host_origin, region, row, \
					slice, host_row, host_slice, data, PASS_EVENTS)); \
	}
RECTANGLE(read_rectangle, clEnqueueReadBufferRect, void *)
RECTANGLE(write_rectangle, clEnqueueWriteBufferRect, const void *)

#define IMAGE(function, name, pointer) \
	static cl_int function(cl_command_queue queue, cl_mem image, cl_bool blocking, \
			       const size_t *origin, const size_t *region, size_t row, \
			       size_t slice, pointer data, EVENTS) \
	{ \
		THEN_COLLECT(blocking, next->name(queue, image, blocking, origin, region, row, \
						  slice, data, PASS_EVENTS)); \
	}
IMAGE(read_image, clEnqueueReadImage, void *)
IMAGE(write_image, clEnqueueWriteImage, const void *)

static void *map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
			size_t offset, size_t size, EVENTS, cl_int *error)
{
	THEN_COLLECT(blocking, next->clEnqueueMapBuffer(queue, buffer, blocking, flags, offset,
							size, PASS_EVENTS, error));
}

static void *map_image(cl_command_queue queue, cl_mem image, cl_bool blocking, cl_map_flags flags,
		       const size_t *origin, const size_t *region, size_t *row, size_t *slice,
		       EVENTS, cl_int *error)
{
	THEN_COLLECT(blocking, next->clEnqueueMapImage(queue, image, blocking, flags, origin,
						       region, row, slice, PASS_EVENTS, error));
}

static cl_int copy_svm(cl_command_queue queue, cl_bool blocking, void *to, const void *from,
		       size_t size, EVENTS)
{
	THEN_COLLECT(blocking,
		     next->clEnqueueSVMMemcpy(queue, blocking, to, from, size, PASS_EVENTS));
}

static cl_int map_svm(cl_command_queue queue, cl_bool blocking, cl_map_flags flags, void *pointer,
		      size_t size, EVENTS)
{
	THEN_COLLECT(blocking,
		     next->clEnqueueSVMMap(queue, blocking, flags, pointer, size, PASS_EVENTS));
}

static cl_int get_event_info(cl_event event, cl_event_info what, size_t size, void *value,
			     size_t *size_ret)
{
	const bool held = what == CL_EVENT_REFERENCE_COUNT && collector_holds(event);
	const cl_int error = next->clGetEventInfo(event, what, size, value, size_ret);
	cl_int number = 0;

	if (error || !value || (!held && what != CL_EVENT_COMMAND_EXECUTION_STATUS))
		return error;
	memcpy(&number, value, sizeof(number));
	if (held && number > 1)
		memcpy(value, &(cl_int){number - 1}, sizeof(number));
	else if (!held && number <= CL_COMPLETE)
		collect();
	return error;
}

static void on_event(cl_event event, cl_int status, void *data)
{
	struct callback *callback = data;

	callback->event = event;
	callback->status = status;
	collector_call(callback);
}

static cl_int set_event_callback(cl_event event, cl_int when, event_fn function, void *data)
{
	struct callback *callback = function ? malloc(sizeof(*callback)) : NULL;

	if (!callback)
		return next->clSetEventCallback(event, when, function, data);
	*callback = (struct callback){.function = function, .data = data};

	const cl_int error = next->clSetEventCallback(event, when, on_event, callback);

	if (error)
		free(callback);
	return error;
}

void waits_hook(cl_icd_dispatch *table)
{
	table->clFinish = finish;
	table->clWaitForEvents = wait_for_events;
	table->clReleaseCommandQueue = release_queue;
	table->clEnqueueReadBuffer = read_buffer;
	table->clEnqueueWriteBuffer = write_buffer;
	table->clEnqueueReadBufferRect = read_rectangle;
	table->clEnqueueWriteBufferRect = write_rectangle;
	table->clEnqueueReadImage = read_image;
	table->clEnqueueWriteImage = write_image;
	table->clEnqueueMapBuffer = map_buffer;
	table->clEnqueueMapImage = map_image;
	table->clEnqueueSVMMemcpy = copy_svm;
	table->clEnqueueSVMMap = map_svm;
	table->clGetEventInfo = get_event_info;
	table->clSetEventCallback = set_event_callback;
}
