/*
 * An OpenCL loader that ignores layers, as the CUDA toolkit's does. It opens the runtimes in
 * OCL_ICD_FILENAMES, or PoCL, and lists them in that order.
 */
#include "../../plugins/opencl/probe/calls.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define MAX_PLATFORMS 8
#define EXPORT __attribute__((visibility("default")))

static cl_platform_id all_platforms[MAX_PLATFORMS];
static cl_uint platform_count;

static void open_runtimes(void)
{
	const char *list = getenv("OCL_ICD_FILENAMES");
	char *names = strdup(list ? list : "libpocl.so.2");

	for (char *rest = names; rest && platform_count < MAX_PLATFORMS;) {
		void *runtime = dlopen(strsep(&rest, ":"), RTLD_LAZY | RTLD_LOCAL);
		void *(*find)(const char *) =
			runtime ? (void *(*)(const char *))dlsym(runtime,
								 "clGetExtensionFunctionAddress")
				: NULL;
		clIcdGetPlatformIDsKHR_fn get =
			find ? (clIcdGetPlatformIDsKHR_fn)find("clIcdGetPlatformIDsKHR") : NULL;

		if (get && get(1, &all_platforms[platform_count], NULL) == CL_SUCCESS)
			platform_count++;
	}
	free(names);
}

static cl_int get_platforms(cl_uint room, cl_platform_id *platforms, cl_uint *count)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, open_runtimes);
	for (cl_uint i = 0; platforms && i < room && i < platform_count; i++)
		platforms[i] = all_platforms[i];
	if (count)
		*count = platform_count;
	return platform_count ? CL_SUCCESS : CL_PLATFORM_NOT_FOUND_KHR;
}

static const void *platform_in(const cl_context_properties *properties)
{
	for (; properties && properties[0]; properties += 2) {
		if (properties[0] == CL_CONTEXT_PLATFORM)
			return (const void *)properties[1];
	}
	return NULL;
}

/* Every object starts with its runtime's table. Without an object, the first runtime answers. */
static const cl_icd_dispatch *table_for(enum call_number call, const uintptr_t *arguments)
{
	static const cl_icd_dispatch own = {.clGetPlatformIDs = get_platforms};
	const void *object = (const void *)arguments[0];

	if (call == CALL_clGetPlatformIDs)
		return &own;
	if (call == CALL_clCreateContext)
		object = arguments[2] ? *(const void *const *)arguments[2] : NULL;
	else if (call == CALL_clWaitForEvents)
		object = arguments[0] && arguments[1] ? *(const void *const *)arguments[1] : NULL;
	else if (call == CALL_clCreateContextFromType || call == CALL_clGetGLContextInfoKHR)
		object = platform_in(object);
	else if (call == CALL_clGetExtensionFunctionAddress)
		object = NULL;
	if (!object && get_platforms(0, NULL, NULL) != CL_SUCCESS)
		abort();
	return *(const cl_icd_dispatch *const *)(object ? object : all_platforms[0]);
}

#define AS_WORD(type, ...) (uintptr_t)(__VA_OPT__(1 ? __VA_ARGS__ :) 0)
#define CALL(name, type, ...) \
	EXPORT type name(PARAMETERS(__VA_ARGS__)) \
	{ \
		const uintptr_t words[14] = {EACH(AS_WORD, __VA_ARGS__)}; \
		return table_for(CALL_##name, words)->name(ARGUMENTS(__VA_ARGS__)); \
	}
#include "../../plugins/opencl/probe/calls.def"
