/* Hands out the entrances to extension functions, and tracks Intel's unified memory. */
#include "extensions.h"

#include "collect.h"
#include "memory.h"

#include <string.h>

/* How many runtimes of a process can have the same function. */
#define RUNTIMES 4

THREAD_LOCAL void *extension_target;

static void *_Atomic targets[ALL_CALL_COUNT - CALL_COUNT][RUNTIMES];

/* Shared memory counts as the device's, as that of clSVMAlloc does. */
#define ALLOCATE(function, name) \
	static void *function(cl_context context, cl_device_id device, \
			      const cl_properties *properties, size_t size, cl_uint alignment, \
			      cl_int *error) \
	{ \
		void *pointer = timed_extensions.name(context, device, properties, size, \
						      alignment, error); \
		if (pointer) \
			svm_add(pointer, size); \
		return pointer; \
	}
ALLOCATE(allocate_on_device, clDeviceMemAllocINTEL)
ALLOCATE(allocate_shared, clSharedMemAllocINTEL)

static cl_int free_now(cl_context context, void *pointer)
{
	svm_remove(pointer);
	return timed_extensions.clMemFreeINTEL(context, pointer);
}

static cl_int free_after_use(cl_context context, void *pointer)
{
	svm_remove(pointer);

	const cl_int error = timed_extensions.clMemBlockingFreeINTEL(context, pointer);

	sweep_after_wait(NULL, NULL, 0);
	return error;
}

static const struct extensions overrides = {
	.clDeviceMemAllocINTEL = allocate_on_device,
	.clSharedMemAllocINTEL = allocate_shared,
	.clMemFreeINTEL = free_now,
	.clMemBlockingFreeINTEL = free_after_use,
	.clCreateCommandBufferKHR = buffer_create,
	.clRemapCommandBufferKHR = buffer_remap,
	.clCommandNDRangeKernelKHR = buffer_add_kernel,
	.clEnqueueCommandBufferKHR = buffer_run,
};

#define ENTRANCE(runtime, name, type, ...) \
	static type enter##runtime##_##name(PARAMETERS(__VA_ARGS__)) \
	{ \
		extension_target = targets[CALL_##name - CALL_COUNT][runtime]; \
		return (overrides.name ? overrides.name \
				       : timed_extensions.name)(ARGUMENTS(__VA_ARGS__)); \
	}
#define CALL(...) \
	ENTRANCE(0, __VA_ARGS__) \
	ENTRANCE(1, __VA_ARGS__) ENTRANCE(2, __VA_ARGS__) ENTRANCE(3, __VA_ARGS__)
#include "extensions.def"

static void *const entrances[][RUNTIMES] = {
#define CALL(name, ...) \
	{(void *)enter0_##name, (void *)enter1_##name, (void *)enter2_##name, \
	 (void *)enter3_##name},
#include "extensions.def"
};

static void *entrance_to(size_t extension, void *address)
{
	for (size_t runtime = 0; runtime < RUNTIMES; runtime++) {
		void *known = NULL;

		if (atomic_compare_exchange_strong(&targets[extension][runtime], &known, address) ||
		    known == address)
			return entrances[extension][runtime];
	}
	recorder->warn(
		"more than %d runtimes have %s; its calls to the later ones are not recorded",
		RUNTIMES, call_names[CALL_COUNT + extension]);
	return address;
}

void *extension_wrap(const char *name, void *address)
{
	static _Atomic bool warned;

	if (!address)
		return NULL;
	for (size_t extension = 0; extension < LENGTH(entrances); extension++) {
		if (strcmp(name, call_names[CALL_COUNT + extension]) == 0)
			return entrance_to(extension, address);
	}
	if (strncmp(name, "clEnqueue", strlen("clEnqueue")) == 0 &&
	    call_named(name) == CALL_COUNT && !atomic_exchange(&warned, true))
		recorder->warn("the program looked up %s; commands of such extension functions are "
			       "not recorded",
			       name);
	return address;
}
