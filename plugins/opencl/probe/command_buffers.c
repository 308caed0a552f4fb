/* Command buffers. A runtime times only a whole run of one, so that is named after its kernels. */
#include "extensions.h"

#include "guest/handles.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define NAMED_KERNELS 3

/* An entry is reused with its handle. */
struct buffer {
	cl_command_queue queue; /* the first that it was made for */
	_Atomic uint32_t label; /* 0 until it runs */
	/* Its first distinct kernels, and one more to show that there are others. */
	char *_Atomic kernels[NAMED_KERNELS + 1];
};

static struct handles buffers;

static struct buffer *buffer_find(const void *handle)
{
	return (struct buffer *)handles_get(&buffers, handle);
}

/* Takes `name`. Threads may record into one buffer at the same time. */
static void add_name(struct buffer *buffer, char *name)
{
	for (size_t i = 0; name && i < LENGTH(buffer->kernels); i++) {
		char *known = NULL;

		if (atomic_compare_exchange_strong(&buffer->kernels[i], &known, name))
			return;
		if (strcmp(known, name) == 0)
			break;
	}
	free(name);
}

static void note_buffer(const void *handle, cl_command_queue queue, const struct buffer *source)
{
	const int saved = errno;
	struct buffer *buffer = buffer_find(handle);

	if (!buffer && (buffer = calloc(1, sizeof(*buffer))))
		handles_set(&buffers, handle, (uintptr_t)buffer);
	if (buffer) {
		buffer->queue = queue;
		buffer->label = 0;
	}
	for (size_t i = 0; buffer && i < LENGTH(buffer->kernels); i++) {
		const char *name = source ? source->kernels[i] : NULL;

		free(atomic_exchange(&buffer->kernels[i], name ? strdup(name) : NULL));
	}
	errno = saved;
}

void *buffer_create(cl_uint queue_count, const cl_command_queue *on_queues,
		    const cl_properties *properties, cl_int *error)
{
	void *handle = timed_extensions.clCreateCommandBufferKHR(queue_count, on_queues, properties,
								 error);

	if (handle)
		note_buffer(handle, on_queues[0], NULL);
	return handle;
}

void *buffer_remap(void *source, cl_bool automatic, cl_uint queue_count,
		   const cl_command_queue *on_queues, cl_uint handle_count, void *const *handles,
		   void **handles_ret, cl_int *error)
{
	void *handle =
		timed_extensions.clRemapCommandBufferKHR(source, automatic, queue_count, on_queues,
							 handle_count, handles, handles_ret, error);

	if (handle)
		note_buffer(handle, on_queues[0], buffer_find(source));
	return handle;
}

cl_int buffer_add_kernel(void *handle, cl_command_queue queue, const cl_properties *properties,
			 cl_kernel kernel, PARAMETERS(WORDS_8))
{
	const cl_int error = timed_extensions.clCommandNDRangeKernelKHR(handle, queue, properties,
									kernel, ARGUMENTS(WORDS_8));
	struct buffer *buffer = error ? NULL : buffer_find(handle);
	const int saved = errno;

	if (buffer && !buffer->kernels[NAMED_KERNELS]) {
		add_name(buffer, kernel_name(kernel));
		buffer->label = 0;
	}
	errno = saved;
	return error;
}

static uint32_t make_label(const struct buffer *buffer)
{
	char name[1024] = "command buffer: ";
	size_t length = strlen(name);

	for (size_t i = 0; i < LENGTH(buffer->kernels) && buffer->kernels[i]; i++)
		length += (size_t)snprintf(name + length, sizeof(name) - length, "%s%.300s",
					   i ? ", " : "",
					   i < NAMED_KERNELS ? buffer->kernels[i] : "...");
	return recorder->label(BACKEND, GPUPROF_CATEGORY_KERNEL, name);
}

cl_int buffer_run(cl_uint queue_count, cl_command_queue *on_queues, void *handle,
		  cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
	struct buffer *buffer = buffer_find(handle);

	if (!buffer)
		return timed_extensions.clEnqueueCommandBufferKHR(queue_count, on_queues, handle,
								  wait_count, wait_list, event);
	if (!buffer->label && buffer->kernels[0])
		buffer->label = make_label(buffer);

	const struct work work = {.label = buffer->label,
				  .kind = buffer->kernels[0] ? WORK_KERNEL : WORK_BUFFER};

	return timed_run_buffer(queue_count && on_queues ? on_queues[0] : buffer->queue, work,
				queue_count, on_queues, handle, wait_count, wait_list, event);
}

cl_event buffer_mark_start(const struct queue *queue, cl_command_queue handle, cl_uint wait_count,
			   const cl_event *wait_list)
{
	cl_event marker = NULL, done = NULL;
	cl_context context = NULL;

	if (!queue->device->marks_buffers)
		return NULL;
	/* With no list, a marker would wait for commands that the buffer may overtake. */
	if (queue->out_of_order && !wait_count &&
	    !next.clGetCommandQueueInfo(handle, CL_QUEUE_CONTEXT, sizeof(cl_context), &context,
					NULL) &&
	    (done = next.clCreateUserEvent(context, NULL)))
		next.clSetUserEventStatus(done, CL_COMPLETE);
	next.clEnqueueMarkerWithWaitList(handle, done ? 1 : wait_count, done ? &done : wait_list,
					 &marker);
	if (done)
		next.clReleaseEvent(done);
	return marker;
}
