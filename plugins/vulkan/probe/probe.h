/*
 * The layer. A command passes through it in three steps:
 *
 *   recorded   recording.c notes it, and puts a timestamp before and after it
 *   submitted  submit.c makes an execution of its buffer's recording
 *   finished   collect.c reads the timestamps, and writes its span
 *
 * It wraps no handle. Each file that replaces functions has a table of them.
 */
#ifndef PROBE_PROBE_H
#define PROBE_PROBE_H

#include "../backend.h"
#include "guest/budget.h"
#include "guest/macros.h"

#include <gpuprof/recorder.h>

enum call_number {
#define FUNCTION(name, kind) CALL_##name,
#include "functions.def"
	DEVICE_CALL_COUNT,
	CALL_CreateInstance = DEVICE_CALL_COUNT,
	CALL_CreateDevice,
	CALL_COUNT,
};

/* These are newer than some distributions' headers. The layer only passes `info` on. */
typedef void (*end_rendering2_fn)(VkCommandBuffer handle, const void *info);
#define PFN_vkCmdEndRendering2EXT end_rendering2_fn
#define PFN_vkCmdEndRendering2KHR end_rendering2_fn

struct functions {
#define FUNCTION(name, kind) PFN_vk##name name;
#include "functions.def"
};

struct call {
	struct gpuprof_call timer;
	bool timing;
	uint32_t label, stack;
};

#pragma GCC visibility push(hidden)

/* NULL outside gpuprof. The layer then replaces no function of a device. */
extern const struct gpuprof_recorder *recorder;
extern struct budget budget;
extern int64_t timing_cost_ns; /* of one command */
extern const char *const call_names[CALL_COUNT];

extern const struct functions buffer_hooks, command_hooks, label_hooks, pipeline_hooks, queue_hooks,
	resource_hooks, submit_hooks, transfer_hooks, wait_hooks;

/* calls.c. Each way of ending a call returns `result`. */
void call_begin(struct call *call, enum call_number number);
/* Under a budget, a submit or a command gets a stack only if its work is `timed` on the device. */
void call_begin_for(struct call *call, enum call_number number, bool timed);
void call_take_stack(struct call *call, bool timed);
VkResult call_end(const struct call *call, VkResult result);
VkResult call_end_with(const struct call *call, VkResult result, struct gpuprof_entry details);
/* The recorder's id for the name of an error, or 0 for any kind of success. */
uint32_t status_of(VkResult result);

#pragma GCC visibility pop

static inline PFN_vkVoidFunction *function_slot(const struct functions *table, size_t number)
{
	return (PFN_vkVoidFunction *)table + number;
}

/* The first structure of that type in a pNext chain, or NULL. */
static inline const void *chain_find(const void *chain, VkStructureType type)
{
	const VkBaseInStructure *link = chain;

	while (link && link->sType != type)
		link = link->pNext;
	return link;
}

/* An instance shares it with its physical devices, and a device with its queues and buffers. */
static inline const void *dispatch_key(const void *handle)
{
	return *(const void *const *)handle;
}

#endif
