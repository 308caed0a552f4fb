/*
 * The functions of extensions.def. They belong to a runtime and go past the loader, so the program
 * gets an entrance of ours for each, which sets `extension_target` to the runtime's.
 */
#ifndef PROBE_EXTENSIONS_H
#define PROBE_EXTENSIONS_H

#include "probe.h"
#include "queues.h"

struct extensions {
#define CALL(name, type, ...) type (*name)(PARAMETERS(__VA_ARGS__));
#include "extensions.def"
};

#pragma GCC visibility push(hidden)

/* Read it before any call to a runtime, whose callbacks may enter again. */
extern THREAD_LOCAL void *extension_target;
#define EXTENSION_TARGET(name) ((__typeof__(timed_extensions.name))extension_target)

/* What the program should get for a function that it has looked up. `address` may be NULL. */
void *extension_wrap(const char *name, void *address);

/* timed.c */
extern const struct extensions timed_extensions;
/* clEnqueueCommandBufferKHR, as one command that does `work` on `queue`. */
cl_int timed_run_buffer(cl_command_queue queue, struct work work, cl_uint queue_count,
			cl_command_queue *on_queues, void *buffer, cl_uint wait_count,
			const cl_event *wait_list, cl_event *event);

/* command_buffers.c */
void *buffer_create(cl_uint queue_count, const cl_command_queue *on_queues,
		    const cl_properties *properties, cl_int *error);
void *buffer_remap(void *source, cl_bool automatic, cl_uint queue_count,
		   const cl_command_queue *on_queues, cl_uint handle_count, void *const *handles,
		   void **handles_ret, cl_int *error);
cl_int buffer_add_kernel(void *handle, cl_command_queue queue, const cl_properties *properties,
			 cl_kernel kernel, PARAMETERS(WORDS_8));
cl_int buffer_run(cl_uint queue_count, cl_command_queue *on_queues, void *handle,
		  cl_uint wait_count, const cl_event *wait_list, cl_event *event);
/* An event that ends when a buffer enqueued next can start, or NULL if its own event will tell. */
cl_event buffer_mark_start(const struct queue *queue, cl_command_queue handle, cl_uint wait_count,
			   const cl_event *wait_list);

#pragma GCC visibility pop

#endif
