/* The `inner` table: turns profiling on in every queue, hides that, and notes new objects. */
#include "collect.h"
#include "extensions.h"
#include "memory.h"
#include "probe.h"
#include "queues.h"

#include <errno.h>
#include <string.h>

static _Atomic bool any_added;

static bool wants_profiling_added(const struct device *device, cl_command_queue_properties flags)
{
	return device && device->chosen &&
	       !(flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE));
}

static struct queue *note_queue(cl_command_queue handle, struct device *device,
				cl_command_queue_properties flags, bool added)
{
	struct queue *queue =
		handle && device ? queue_created(handle, device,
						 flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
				 : NULL;

	if (queue && added)
		any_added = queue->profiling_added = true;
	return queue;
}

static struct device *quiet_device_of(cl_device_id handle)
{
	const int saved = errno;
	struct device *device = device_of(handle);

	errno = saved;
	return device;
}

static cl_command_queue create_queue(cl_context context, cl_device_id handle,
				     cl_command_queue_properties flags, cl_int *error)
{
	struct device *device = context ? quiet_device_of(handle) : NULL;
	cl_command_queue queue =
		wants_profiling_added(device, flags)
			? next.clCreateCommandQueue(context, handle,
						    flags | CL_QUEUE_PROFILING_ENABLE, error)
			: NULL;
	const bool added = queue != NULL;

	/* If ours failed, the program gets whatever its own request gives. */
	if (!added)
		queue = next.clCreateCommandQueue(context, handle, flags, error);
	note_queue(queue, device, flags, added);
	return queue;
}

static cl_command_queue create_through(create_fn create, cl_context context, cl_device_id handle,
				       const cl_queue_properties *theirs, cl_int *error)
{
	struct device *device = context ? quiet_device_of(handle) : NULL;
	cl_queue_properties ours[MAX_PROPERTIES + 2] = {0};
	size_t length = 0, place = SIZE_MAX;

	for (; theirs && theirs[length] && length + 2 < MAX_PROPERTIES; length += 2) {
		ours[length] = theirs[length];
		ours[length + 1] = theirs[length + 1];
		if (theirs[length] == CL_QUEUE_PROPERTIES)
			place = length;
	}
	if (place == SIZE_MAX)
		place = length;

	const cl_command_queue_properties flags = ours[place + 1];
	const bool whole = !theirs || !theirs[length];

	ours[place] = CL_QUEUE_PROPERTIES;
	ours[place + 1] |= CL_QUEUE_PROFILING_ENABLE;

	cl_command_queue made = whole && wants_profiling_added(device, flags)
					? create(context, handle, ours, error)
					: NULL;
	const bool added = made != NULL;

	if (!added)
		made = create(context, handle, theirs, error);

	struct queue *queue = note_queue(made, device, flags, added);

	if (queue && added) {
		queue->create = create;
		queue->had_list = theirs != NULL;
		if (theirs)
			memcpy(queue->properties, theirs, (length + 1) * sizeof(*theirs));
	}
	return made;
}

static cl_command_queue create_queue_with(cl_context context, cl_device_id device,
					  const cl_queue_properties *properties, cl_int *error)
{
	return create_through(next.clCreateCommandQueueWithProperties, context, device, properties,
			      error);
}

#define CREATE_QUEUE_KHR "clCreateCommandQueueWithPropertiesKHR"

static cl_command_queue create_queue_khr(cl_context context, cl_device_id device,
					 const cl_queue_properties *properties, cl_int *error)
{
	cl_platform_id platform = NULL;
	create_fn create = NULL;

	if (next.clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform,
				 NULL) == CL_SUCCESS)
		create = (create_fn)next.clGetExtensionFunctionAddressForPlatform(platform,
										  CREATE_QUEUE_KHR);
	if (create)
		return create_through(create, context, device, properties, error);
	if (error)
		*error = CL_INVALID_DEVICE;
	return NULL;
}

static void *wrap(const char *name, void *address)
{
	return extension_wrap(name, address && strcmp(name, CREATE_QUEUE_KHR) == 0
					    ? (void *)create_queue_khr
					    : address);
}

static void *get_extension(cl_platform_id platform, const char *name)
{
	return wrap(name, next.clGetExtensionFunctionAddressForPlatform(platform, name));
}

static void *get_any_extension(const char *name)
{
	return wrap(name, next.clGetExtensionFunctionAddress(name));
}

/*
 * Runtimes differ in what they report, for an empty list among others. So the answer comes from a
 * queue made for the moment with the program's own list.
 */
static cl_int answer_properties(cl_command_queue handle, const struct queue *queue, size_t size,
				void *value, size_t *size_ret)
{
	cl_context context = NULL;
	cl_device_id device = NULL;
	cl_int error = CL_SUCCESS;

	next.clGetCommandQueueInfo(handle, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
	next.clGetCommandQueueInfo(handle, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL);

	cl_command_queue twin =
		queue->create(context, device, queue->had_list ? queue->properties : NULL, &error);

	if (!twin)
		return error;
	error = next.clGetCommandQueueInfo(twin, CL_QUEUE_PROPERTIES_ARRAY, size, value, size_ret);
	next.clReleaseCommandQueue(twin);
	return error;
}

static void hide_profiling(void *value)
{
	cl_command_queue_properties flags = 0;

	memcpy(&flags, value, sizeof(flags));
	flags &= ~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE;
	memcpy(value, &flags, sizeof(flags));
}

static cl_int get_queue_info(cl_command_queue handle, cl_command_queue_info what, size_t size,
			     void *value, size_t *size_ret)
{
	const struct queue *queue = queue_find(handle);

	if (queue && queue->create && what == CL_QUEUE_PROPERTIES_ARRAY)
		return answer_properties(handle, queue, size, value, size_ret);

	const cl_int error = next.clGetCommandQueueInfo(handle, what, size, value, size_ret);

	if (!error && value && what == CL_QUEUE_PROPERTIES && queue && queue->profiling_added)
		hide_profiling(value);
	return error;
}

/* OpenCL 1.0 can change a queue's properties. Profiling stays on, and only seems to change. */
static cl_int set_queue_property(cl_command_queue handle, cl_command_queue_properties flags,
				 cl_bool enable, cl_command_queue_properties *before)
{
	struct queue *queue = queue_find(handle);

	if (!queue || !queue->device->chosen)
		return next.clSetCommandQueueProperty(handle, flags, enable, before);

	const cl_command_queue_properties kept = enable ? 0 : CL_QUEUE_PROFILING_ENABLE;
	const cl_int error = next.clSetCommandQueueProperty(handle, flags & ~kept, enable, before);

	if (error)
		return error;
	if (before && queue->profiling_added)
		hide_profiling(before);
	if (flags & CL_QUEUE_PROFILING_ENABLE) {
		queue->profiling_added = !enable;
		any_added = true;
	}
	queue->out_of_order |= enable && (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
	return CL_SUCCESS;
}

/*
 * The specification says "not available", but rusticl and Oclgrind answer all the same, and some
 * programs rely on that. A marker on a queue without profiling shows which kind this is.
 */
static bool times_need_profiling(cl_event event, struct device *device)
{
	cl_context context = NULL;
	cl_event marker = NULL;
	cl_ulong time = 0;

	if (device->strictness || !sweep_may_block())
		return device->strictness != LENIENT;
	next.clGetEventInfo(event, CL_EVENT_CONTEXT, sizeof(cl_context), &context, NULL);

	cl_command_queue plain = next.clCreateCommandQueue(context, device->handle, 0, NULL);
	const bool lenient = plain && !next.clEnqueueMarkerWithWaitList(plain, 0, NULL, &marker) &&
			     !next.clFinish(plain) &&
			     !next.clGetEventProfilingInfo(marker, CL_PROFILING_COMMAND_END,
							   sizeof(time), &time, NULL);

	if (marker)
		next.clReleaseEvent(marker);
	if (plain)
		next.clReleaseCommandQueue(plain);
	device->strictness = lenient ? LENIENT : STRICT;
	return !lenient;
}

static cl_int get_profiling_info(cl_event event, cl_profiling_info what, size_t size, void *value,
				 size_t *size_ret)
{
	cl_command_queue handle = NULL;

	if (any_added && event)
		next.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue),
				    &handle, NULL);

	const struct queue *queue = queue_find(handle);

	if (queue && queue->profiling_added && times_need_profiling(event, queue->device))
		return CL_PROFILING_INFO_NOT_AVAILABLE;
	return next.clGetEventProfilingInfo(event, what, size, value, size_ret);
}

static cl_int get_event_info(cl_event event, cl_event_info what, size_t size, void *value,
			     size_t *size_ret)
{
	const cl_int error = next.clGetEventInfo(event, what, size, value, size_ret);
	cl_uint count = 0;

	if (!error && value && what == CL_EVENT_REFERENCE_COUNT && sweep_holds(event)) {
		memcpy(&count, value, sizeof(count));
		count -= count > 1;
		memcpy(value, &count, sizeof(count));
	}
	return error;
}

static cl_kernel create_kernel(cl_program program, const char *name, cl_int *error)
{
	cl_kernel kernel = next.clCreateKernel(program, name, error);

	kernel_created(kernel);
	return kernel;
}

static cl_kernel clone_kernel(cl_kernel source, cl_int *error)
{
	cl_kernel kernel = next.clCloneKernel(source, error);

	kernel_created(kernel);
	return kernel;
}

static cl_int create_kernels(cl_program program, cl_uint room, cl_kernel *kernels, cl_uint *count)
{
	cl_uint own_count = 0, *made = count || !kernels ? count : &own_count;
	const cl_int error = next.clCreateKernelsInProgram(program, room, kernels, made);

	for (cl_uint i = 0; !error && kernels && i < *made && i < room; i++)
		kernel_created(kernels[i]);
	return error;
}

/* The two functions differ in the type of their list. */
#define DIVIDE(function, name, property) \
	static cl_int function(cl_device_id device, const property *list, cl_uint room, \
			       cl_device_id *parts, cl_uint *count) \
	{ \
		cl_uint own_count = 0, *made = count || !parts ? count : &own_count; \
		const cl_int error = next.name(device, list, room, parts, made); \
		cl_ulong words[MAX_PROPERTIES]; \
		size_t length = 0; \
		if (error || !parts) \
			return error; \
		for (; list && length < LENGTH(words) && list[length]; length++) \
			words[length] = (cl_ulong)list[length]; \
		device_divided(device, words, length, parts, MIN(*made, room)); \
		return error; \
	}
DIVIDE(divide, clCreateSubDevices, cl_device_partition_property)
DIVIDE(divide_ext, clCreateSubDevicesEXT, cl_device_partition_property_ext)

static cl_int set_user_event_status(cl_event event, cl_int status)
{
	/* Before the call, which may run the callbacks of the commands that it cancels. */
	if (status < 0)
		error_note_cancellation(status);
	return next.clSetUserEventStatus(event, status);
}

static void *svm_alloc(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment)
{
	void *pointer = next.clSVMAlloc(context, flags, size, alignment);

	if (pointer)
		svm_add(pointer, size);
	return pointer;
}

static void svm_free(cl_context context, void *pointer)
{
	svm_remove(pointer);
	next.clSVMFree(context, pointer);
}

const cl_icd_dispatch inner_overrides = {
	.clCreateCommandQueue = create_queue,
	.clCreateCommandQueueWithProperties = create_queue_with,
	.clGetExtensionFunctionAddressForPlatform = get_extension,
	.clGetExtensionFunctionAddress = get_any_extension,
	.clGetCommandQueueInfo = get_queue_info,
	.clSetCommandQueueProperty = set_queue_property,
	.clGetEventProfilingInfo = get_profiling_info,
	.clGetEventInfo = get_event_info,
	.clCreateKernel = create_kernel,
	.clCloneKernel = clone_kernel,
	.clCreateKernelsInProgram = create_kernels,
	.clCreateSubDevices = divide,
	.clCreateSubDevicesEXT = divide_ext,
	.clSetUserEventStatus = set_user_event_status,
	.clSVMAlloc = svm_alloc,
	.clSVMFree = svm_free,
};
