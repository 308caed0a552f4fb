/* A wrapper for each function of calls.def and extensions.def: it times the call, and holds its
 * command. */
#include "collect.h"
#include "command.h"
#include "extensions.h"
#include "memory.h"
#include "probe.h"

#include <errno.h>

static const size_t one_item[] = {1};
static uint32_t labels[ALL_CALL_COUNT];

struct budget budget;

static inline enum gpuprof_role role_of(size_t call)
{
	switch (call) {
	case CALL_clFinish:
	case CALL_clWaitForEvents:
	case CALL_clMemBlockingFreeINTEL:
		return GPUPROF_ROLE_WAIT;
	case CALL_clBuildProgram:
	case CALL_clCompileProgram:
	case CALL_clLinkProgram:
		return GPUPROF_ROLE_BUILD;
	default:
		return GPUPROF_ROLE_CALL;
	}
}

void timed_start(void)
{
	for (size_t call = 0; call < ALL_CALL_COUNT; call++)
		labels[call] = recorder->call_label(BACKEND, GPUPROF_CATEGORY_API, call_names[call],
						    role_of(call));
	work_start();
	budget_start(&budget, recorder);
	budget_add_stretches(&budget, BACKEND);
}

static inline bool allocates(enum call_number call)
{
	return call == CALL_clCreateBuffer || call == CALL_clCreateBufferWithProperties ||
	       call == CALL_clCreateImage || call == CALL_clCreateImageWithProperties ||
	       call == CALL_clCreateImage2D || call == CALL_clCreateImage3D ||
	       call == CALL_clCreatePipe || call == CALL_clSVMAlloc || call == CALL_clSVMFree ||
	       call == CALL_clCreateBufferWithPropertiesINTEL || call == CALL_clHostMemAllocINTEL ||
	       call == CALL_clDeviceMemAllocINTEL || call == CALL_clSharedMemAllocINTEL ||
	       call == CALL_clMemFreeINTEL;
}

/* Besides those that enqueue. Some runtimes finish a queue in a flush or a release. */
static inline bool may_block(enum call_number call)
{
	return role_of(call) != GPUPROF_ROLE_CALL || allocates(call) || call == CALL_clFlush ||
	       call == CALL_clCreateContext || call == CALL_clCreateContextFromType ||
	       call == CALL_clReleaseCommandQueue || call == CALL_clReleaseContext ||
	       call == CALL_clReleaseMemObject || call == CALL_clReleaseProgram;
}

/* Besides those that enqueue. PoCL generates a program's code when it is asked for the binary. */
static inline bool takes_stack(enum call_number call)
{
	return role_of(call) != GPUPROF_ROLE_CALL || allocates(call) ||
	       call == CALL_clCreateContext || call == CALL_clCreateContextFromType ||
	       call == CALL_clGetProgramInfo || call == CALL_clCreateProgramWithBinary;
}

/* `number` is a constant, so a cheap call pays nothing for the choice. */
static inline bool begin_call(struct gpuprof_call *call, enum call_number number)
{
	const bool timing = recorder->call_begin(call);

	if (timing && takes_stack(number))
		recorder->call_stack();
	if (timing && may_block(number))
		recorder->announce_call(call, labels[number]);
	return timing;
}

static inline void end_call(const struct gpuprof_call *call, enum call_number number, cl_int error)
{
	recorder->call_end(call, labels[number],
			   __builtin_expect(error, 0) ? error_status(error) : 0);
}

struct enqueue {
	struct gpuprof_call call;
	bool timing, holding;
	cl_command_queue handle;
	struct queue *queue;
	cl_uint wait_count;
	const cl_event *wait_list;
	cl_event *theirs; /* where the program wants the event, if it does */
	struct pending command;
	int saved_errno;
};

/* Returns where the runtime is to put the event. */
static cl_event *enqueue_begin(struct enqueue *enqueue, enum call_number number,
			       cl_command_queue handle, cl_uint wait_count,
			       const cl_event *wait_list, cl_event *event)
{
	struct queue *queue = queue_find(handle);

	enqueue->handle = handle;
	enqueue->queue = queue;
	enqueue->wait_count = wait_count;
	enqueue->wait_list = wait_list;
	enqueue->theirs = event;
	enqueue->command.event = enqueue->command.start_marker = NULL;
	enqueue->command.ticket = (struct ticket){.weight = 1};
	queue_note_wait_list(queue, wait_count);
	enqueue->timing = recorder->call_begin(&enqueue->call);
	/* Between a budget's stretches, only the commands that are timed get one. */
	enqueue->command.stack =
		enqueue->timing && stretches_trace(&budget.stretches) ? recorder->call_stack() : 0;
	if (enqueue->timing)
		recorder->announce_call(&enqueue->call, labels[number]);
	enqueue->holding = enqueue->timing && (!queue || queue->device->chosen);
	if (!enqueue->holding)
		return event;
	enqueue->command.called_ns = clock_ns();
	return event ? event : &enqueue->command.event;
}

/* Takes our request for an event back, if the budget leaves this command out. */
static cl_event *enqueue_draw(struct enqueue *enqueue, enum call_number number, struct guess guess,
			      cl_event *event)
{
	if (!enqueue->holding || !enqueue->queue)
		return event;

	const int saved = errno;
	const struct device *device = enqueue->queue->device;
	const struct budget_command command = {
		device->id, guess.is_launch ? guess.label : labels[number], guess.size,
		device_timing_cost(device, enqueue->theirs), device_timing_cost(device, false)};

	enqueue->command.ticket = budget_draw(&budget, &command, enqueue->command.called_ns);
	if (enqueue->command.ticket.weight && !enqueue->command.stack)
		enqueue->command.stack = recorder->call_stack();
	errno = saved;
	return enqueue->command.ticket.weight ? event : enqueue->theirs;
}

/* Returns whether the runtime accepted the command. */
static bool enqueue_returned(struct enqueue *enqueue, enum call_number number, cl_int error)
{
	if (enqueue->holding && !error) {
		if (enqueue->command.ticket.weight)
			enqueue->command.returned_ns = clock_ns();
		enqueue->command.correlation = recorder->current_call();
	}
	if (enqueue->timing)
		end_call(&enqueue->call, number, error);
	enqueue->saved_errno = errno;
	return !error;
}

static void hold(struct enqueue *enqueue, enum call_number number, bool blocks)
{
	struct pending *command = &enqueue->command;

	if (!enqueue->queue && (enqueue->queue = queue_adopt(enqueue->handle)))
		enqueue->queue->depends = true;
	if (!enqueue->queue || !enqueue->queue->device->chosen) {
		command_release(command);
		return;
	}
	work_name(&command->work, number);
	command->device = enqueue->queue->device;
	command->track = queue_track(enqueue->queue);
	command->range = recorder->current_range();
	command->finished = false;
	command->announcement = 0;
	command->running_ns = 0;
	budget_account(&budget, command->ticket,
		       device_timing_cost(command->device, enqueue->theirs));
	if (!command->ticket.weight) {
		command_record_skipped(command);
		return;
	}
	if (enqueue->theirs && *enqueue->theirs &&
	    next.clRetainEvent(*enqueue->theirs) == CL_SUCCESS)
		command->event = *enqueue->theirs;
	/*
	 * A blocking upload may return before it has run. Any other has done its work, but Clover
	 * says so only once it is waited for.
	 */
	if (command->event && blocks && command->work.kind != WORK_H2D && sweep_may_block())
		command->finished = next.clWaitForEvents(1, &command->event) == CL_SUCCESS;
	if (command->event) {
		command_hold(enqueue->queue, command);
	} else {
		command_record_untimed(command, CL_QUEUED);
		command_release(command);
	}
}

static void enqueue_end(struct enqueue *enqueue, enum call_number number, bool blocks)
{
	if (enqueue->holding)
		hold(enqueue, number, blocks);
	if (blocks && enqueue->wait_count && enqueue->command.work.kind != WORK_H2D)
		sweep_after_wait(enqueue->queue, enqueue->wait_list, enqueue->wait_count);
	else if (blocks)
		sweep_after_wait(enqueue->queue, &enqueue->command.event, 1);
	else if (enqueue->queue)
		sweep_if_due(enqueue->queue);
	errno = enqueue->saved_errno;
}

cl_int timed_run_buffer(cl_command_queue queue, struct work work, cl_uint queue_count,
			cl_command_queue *on_queues, void *buffer, cl_uint wait_count,
			const cl_event *wait_list, cl_event *event)
{
	const enum call_number number = CALL_clEnqueueCommandBufferKHR;
	__auto_type run = EXTENSION_TARGET(clEnqueueCommandBufferKHR);
	struct enqueue enqueue;

	event = enqueue_begin(&enqueue, number, queue, wait_count, wait_list, event);
	if (budget.share)
		event = enqueue_draw(&enqueue, number,
				     (struct guess){work.label != 0, work.label, 1}, event);
	if (enqueue.holding && enqueue.queue && enqueue.command.ticket.weight)
		enqueue.command.start_marker =
			buffer_mark_start(enqueue.queue, queue, wait_count, wait_list);
	/* The marker stands for the list, or an out-of-order queue could run the buffer first. */
	if (enqueue.command.start_marker) {
		wait_count = 1;
		wait_list = &enqueue.command.start_marker;
	}

	const cl_int error = run(queue_count, on_queues, buffer, wait_count, wait_list, event);

	if (enqueue_returned(&enqueue, number, error)) {
		enqueue.command.work = work;
		enqueue_end(&enqueue, number, false);
	} else if (enqueue.command.start_marker) {
		next.clReleaseEvent(enqueue.command.start_marker);
	}
	return error;
}

#define STATUS(name, ...) \
	static cl_int timed_##name(PARAMETERS(__VA_ARGS__)) \
	{ \
		struct gpuprof_call call; \
		const bool timing = begin_call(&call, CALL_##name); \
		const cl_int error = BELOW(name)(ARGUMENTS(__VA_ARGS__)); \
		if (timing) \
			end_call(&call, CALL_##name, error); \
		return error; \
	}

#define MAKER(name, type, ...) \
	static type timed_##name(PARAMETERS(__VA_ARGS__), cl_int *error) \
	{ \
		struct gpuprof_call call; \
		cl_int own_error = CL_SUCCESS, *code = error ? error : &own_error; \
		const bool timing = begin_call(&call, CALL_##name); \
		type result = BELOW(name)(ARGUMENTS(__VA_ARGS__), code); \
		if (timing) \
			end_call(&call, CALL_##name, *code); \
		return result; \
	}

#define POINTER(name, ...) \
	static void *timed_##name(PARAMETERS(__VA_ARGS__)) \
	{ \
		struct gpuprof_call call; \
		const bool timing = begin_call(&call, CALL_##name); \
		void *result = BELOW(name)(ARGUMENTS(__VA_ARGS__)); \
		if (timing) \
			end_call(&call, CALL_##name, CL_SUCCESS); \
		return result; \
	}

#define PROCEDURE(name, ...) \
	static void timed_##name(PARAMETERS(__VA_ARGS__)) \
	{ \
		struct gpuprof_call call; \
		const bool timing = begin_call(&call, CALL_##name); \
		BELOW(name)(ARGUMENTS(__VA_ARGS__)); \
		if (timing) \
			end_call(&call, CALL_##name, CL_SUCCESS); \
	}

#define COMMAND(name, guess, does, blocks, ...) \
	static cl_int timed_##name(PARAMETERS(ON_QUEUE(__VA_ARGS__))) \
	{ \
		struct enqueue enqueue; \
		event = enqueue_begin(&enqueue, CALL_##name, queue, wait_count, wait_list, event); \
		if (budget.share) \
			event = enqueue_draw(&enqueue, CALL_##name, guess, event); \
		const cl_int error = BELOW(name)(ARGUMENTS(ON_QUEUE(__VA_ARGS__))); \
		if (enqueue_returned(&enqueue, CALL_##name, error)) { \
			enqueue.command.work = does; \
			enqueue_end(&enqueue, CALL_##name, blocks); \
		} \
		return error; \
	}

#define MAP(name, guess, does, blocks, ...) \
	static void *timed_##name(PARAMETERS(ON_QUEUE(__VA_ARGS__)), cl_int *error) \
	{ \
		struct enqueue enqueue; \
		cl_int own_error = CL_SUCCESS, *code = error ? error : &own_error; \
		event = enqueue_begin(&enqueue, CALL_##name, queue, wait_count, wait_list, event); \
		if (budget.share) \
			event = enqueue_draw(&enqueue, CALL_##name, guess, event); \
		void *result = BELOW(name)(ARGUMENTS(ON_QUEUE(__VA_ARGS__)), code); \
		if (enqueue_returned(&enqueue, CALL_##name, *code)) { \
			enqueue.command.work = does; \
			enqueue_end(&enqueue, CALL_##name, blocks); \
		} \
		return result; \
	}

#define BELOW(name) EXTENSION_TARGET(name)
#include "extensions.def"
#undef BELOW
#define BELOW(name) inner.name
#include "calls.def"

const struct extensions timed_extensions = {
#define CALL(name, ...) .name = timed_##name,
#include "extensions.def"
};

const cl_icd_dispatch timed = {
#define CALL(name, ...) .name = timed_##name,
#include "calls.def"
};
