/*
 * An OpenCL loader that ignores layers, as the CUDA toolkit's does. It opens the runtimes in
 * OCL_ICD_FILENAMES, or PoCL, and lists them in that order.
 *
 * With WITH_LAYER it is Khronos's loader of 2026 instead. It takes the layer in OPENCL_LAYERS if
 * that has clInitLayerWithProperties, and ends it at exit. A call to a runtime after that aborts.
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

static cl_icd_dispatch layer;
static bool unloaded;

#ifdef WITH_LAYER
static const cl_icd_dispatch direct;
static void *layer_library;

static void open_layer(void)
{
	typedef cl_int (*start_fn)(cl_uint, const cl_icd_dispatch *, cl_uint *,
				   const cl_icd_dispatch **, const cl_properties *);
	const char *path = getenv("OPENCL_LAYERS");
	void *library = path ? dlopen(path, RTLD_NOW) : NULL;
	start_fn start = library ? (start_fn)dlsym(library, "clInitLayerWithProperties") : NULL;
	const cl_icd_dispatch *table = NULL;
	cl_uint count = 0;

	if (start && !start(sizeof(direct) / sizeof(void *), &direct, &count, &table, NULL)) {
		memcpy(&layer, table, count * sizeof(void *));
		layer_library = library;
	}
}

__attribute__((destructor)) static void unload(void)
{
	cl_int (*end)(void) =
		layer_library ? (cl_int(*)(void))dlsym(layer_library, "clDeinitLayer") : NULL;

	if (end)
		end();
	if (layer_library)
		dlclose(layer_library);
	unloaded = true;
}
#endif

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
	if (unloaded || (!object && get_platforms(0, NULL, NULL) != CL_SUCCESS))
		abort();
	return *(const cl_icd_dispatch *const *)(object ? object : all_platforms[0]);
}

static void initialise(void)
{
#ifdef WITH_LAYER
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, open_layer);
#endif
}

#define AS_WORD(type, ...) (uintptr_t)(__VA_OPT__(1 ? __VA_ARGS__ :) 0)
#define CALL(name, type, ...) \
	static type direct_##name(PARAMETERS(__VA_ARGS__)) \
	{ \
		const uintptr_t words[14] = {EACH(AS_WORD, __VA_ARGS__)}; \
		return table_for(CALL_##name, words)->name(ARGUMENTS(__VA_ARGS__)); \
	} \
	EXPORT type name(PARAMETERS(__VA_ARGS__)) \
	{ \
		if (CALL_##name == CALL_clGetPlatformIDs) \
			initialise(); \
		return (layer.name ? layer.name : direct_##name)(ARGUMENTS(__VA_ARGS__)); \
	}
#include "../../plugins/opencl/probe/calls.def"

#ifdef WITH_LAYER
static const cl_icd_dispatch direct = {
#define CALL(name, ...) .name = direct_##name,
#include "../../plugins/opencl/probe/calls.def"
};
#endif
