/*
 * The two ways in: exported functions, for the preload, and a layer.
 *
 * The exports record until the loader takes us as a layer, which some loaders never do. From then
 * on they only forward, since the layer also sees calls that go past a preload.
 *
 * The exports have the loaders' symbol versions, and none is a default. Only code that was linked
 * to a loader asks for those. A variable with a function's name, a weak reference and dlsym ask for
 * no version, and so find what they would without us. rebind.c brings the remaining calls here.
 */
#include "entrance.h"

#include "queues.h"

#include <CL/cl_layer.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum route {
	UNBOUND,
	RECORD,
	FORWARD,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic enum route route;
static _Atomic bool offered, layered; /* a loader has started the layer, and we have accepted */
static bool loader_is_global;
static cl_icd_dispatch loader; /* its exported functions */
static cl_icd_dispatch below_layer;
/* A call that an export is recording may be the one that makes the loader take the layer. */
static THREAD_LOCAL uint32_t export_depth;

static void bind_loader(const void *hint)
{
	const int saved = errno;
	const bool recording = chain_load();
	cl_icd_dispatch found;

	/* Before the lock: a library's constructor may be waiting for it, inside the linker's. */
	const bool global = find_loader(hint, &found);

	pthread_mutex_lock(&lock);
	if (route == UNBOUND) {
		table_merge(&loader, &found, &missing);
		loader_is_global = global;
		if (recording && !layered)
			chain_connect(&loader);
		route = recording && !layered ? RECORD : FORWARD;
	}
	pthread_mutex_unlock(&lock);
	errno = saved;
}

static void warn_of_second_loader(const void *address)
{
	Dl_info info;

	/* If the first is no loader, it is a wrapper around this one. */
	if (recorder && is_in_loader((void *)loader.clGetPlatformIDs) && dladdr(address, &info))
		recorder->warn(
			"the program uses two OpenCL loaders; calls through %s may be missing",
			info.dli_fname);
}

/*
 * A module may have a loader of its own, as Python wheels do, with other platforms. These calls
 * must go to that one. Any loader serves for the rest, which follow their object to its runtime.
 */
static inline void *own_function(enum call_number call, const void *caller)
{
	const bool by_platform = call == CALL_clGetPlatformIDs || call == CALL_clGetPlatformInfo ||
				 call == CALL_clGetDeviceIDs || call == CALL_clCreateContext ||
				 call == CALL_clCreateContextFromType ||
				 call == CALL_clGetExtensionFunctionAddress ||
				 call == CALL_clGetExtensionFunctionAddressForPlatform;

	if (!by_platform || loader_is_global)
		return NULL;

	const int saved = errno;
	void *address = find_own_loader(caller, call);

	errno = saved;
	if (!address || in_same_library(address, (void *)loader.clGetPlatformIDs))
		return NULL;
	warn_of_second_loader(address);
	return address;
}

static void leave_export(const uint32_t *depth)
{
	export_depth = *depth;
}

/* With link-time optimisation, gcc needs the attribute. */
#if __has_attribute(symver)
#define VERSIONED(own, symbol) __attribute__((symver(symbol)))
#else
#define VERSIONED(own, symbol) \
	; \
	__asm__(".symver " #own ", " symbol)
#endif
#define EXPORT_AS(name, major, minor) \
	GPUPROF_EXPORT __typeof__(export_##name) versioned_##name##major##minor \
		__attribute__((alias("export_" #name))) \
		VERSIONED(versioned_##name##major##minor, #name "@OPENCL_" #major "." #minor)
/* In every version of versions.map, since loaders need not agree on a function's. */
#define EXPORT(name) \
	EXPORT_AS(name, 1, 0); \
	EXPORT_AS(name, 1, 1); \
	EXPORT_AS(name, 1, 2); \
	EXPORT_AS(name, 2, 0); \
	EXPORT_AS(name, 2, 1); \
	EXPORT_AS(name, 2, 2); \
	EXPORT_AS(name, 3, 0)

#define CALL(name, type, ...) \
	static type record_##name(PARAMETERS(__VA_ARGS__)) \
	{ \
		__attribute__((cleanup(leave_export), unused)) const uint32_t depth = \
			export_depth++; \
		return outer.name(ARGUMENTS(__VA_ARGS__)); \
	} \
	static type export_##name(PARAMETERS(__VA_ARGS__)) \
	{ \
		if (__builtin_expect(route == UNBOUND, 0)) \
			bind_loader(__builtin_return_address(0)); \
		void *own = own_function(CALL_##name, __builtin_return_address(0)); \
		if (own) \
			return ((__typeof__(loader.name))own)(ARGUMENTS(__VA_ARGS__)); \
		return (route == RECORD ? record_##name : loader.name)(ARGUMENTS(__VA_ARGS__)); \
	} \
	EXPORT(name); \
	static type layer_##name(PARAMETERS(__VA_ARGS__)) \
	{ \
		return (export_depth ? &below_layer : &outer)->name(ARGUMENTS(__VA_ARGS__)); \
	}
#include "calls.def"

static const cl_icd_dispatch exports = {
#define CALL(name, ...) .name = export_##name,
#include "calls.def"
};

static const cl_icd_dispatch layer = {
#define CALL(name, ...) .name = layer_##name,
#include "calls.def"
};

void *entrance_export(enum call_number call)
{
	return *table_slot(&exports, call_slots[call]);
}

bool entrance_is_layer(void)
{
	return layered;
}

void *entrance_redirect(enum call_number call, void *address)
{
	if (route == UNBOUND)
		bind_loader(address);
	if (*table_slot(&loader, call_slots[call]) == address)
		return entrance_export(call);
	if (call == CALL_clGetPlatformIDs)
		warn_of_second_loader(address);
	return address;
}

GPUPROF_EXPORT cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size,
				     void *param_value, size_t *param_value_size_ret)
{
	const cl_uint answer = param_name == LAYER_WAS_STARTED ? offered : CL_LAYER_API_VERSION_100;

	if ((param_name != CL_LAYER_API_VERSION && param_name != LAYER_WAS_STARTED) ||
	    (param_value && param_value_size < sizeof(answer)))
		return CL_INVALID_VALUE;
	if (param_value)
		memcpy(param_value, &answer, sizeof(answer));
	if (param_value_size_ret)
		*param_value_size_ret = sizeof(answer);
	return CL_SUCCESS;
}

static cl_int start_layer(const void *caller, cl_uint num_entries,
			  const cl_icd_dispatch *target_dispatch, cl_uint *num_entries_ret,
			  const cl_icd_dispatch **layer_dispatch_ret)
{
	/* Loaders differ in the length of their table. */
	const size_t slots = num_entries < TABLE_SLOTS ? num_entries : TABLE_SLOTS;
	cl_icd_dispatch target = {0};

	offered = true;
	if (!target_dispatch || !num_entries_ret || !layer_dispatch_ret || !chain_load())
		return CL_INVALID_VALUE;
	memcpy(&target, target_dispatch, slots * sizeof(void *));
	/* We keep pointers into it. */
	pin_library(caller);

	const bool same_loader = route == UNBOUND || export_depth ||
				 !is_in_loader((void *)loader.clGetPlatformIDs) ||
				 in_same_library(caller, (void *)loader.clGetPlatformIDs);

	pthread_mutex_lock(&lock);

	const bool accepted = same_loader && !layered;

	if (accepted) {
		layered = true;
		table_merge(&below_layer, &target, &missing);
		chain_connect(&below_layer);
		if (route == RECORD)
			route = FORWARD;
	}
	pthread_mutex_unlock(&lock);
	if (!accepted) {
		warn_of_second_loader(caller);
		return CL_INVALID_VALUE;
	}
	*num_entries_ret = (cl_uint)slots;
	*layer_dispatch_ret = &layer;
	return CL_SUCCESS;
}

GPUPROF_EXPORT cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
				  cl_uint *num_entries_ret,
				  const cl_icd_dispatch **layer_dispatch_ret)
{
	return start_layer(__builtin_return_address(0), num_entries, target_dispatch,
			   num_entries_ret, layer_dispatch_ret);
}

/* Khronos's loader of 2026 calls these two, and refuses a layer that has only clInitLayer. */
#ifndef CL_LAYER_PROPERTIES_LIST_END
cl_int clInitLayerWithProperties(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
				 cl_uint *num_entries_ret,
				 const cl_icd_dispatch **layer_dispatch_ret,
				 const cl_properties *properties);
cl_int clDeinitLayer(void);
#endif

GPUPROF_EXPORT cl_int clInitLayerWithProperties(cl_uint num_entries,
						const cl_icd_dispatch *target_dispatch,
						cl_uint *num_entries_ret,
						const cl_icd_dispatch **layer_dispatch_ret,
						const cl_properties *properties)
{
	return start_layer(__builtin_return_address(0), num_entries, target_dispatch,
			   num_entries_ret, layer_dispatch_ret);
}

/* The loader goes on to unload the runtimes, and exit handlers of ours may come after that. */
GPUPROF_EXPORT cl_int clDeinitLayer(void)
{
	if (layered) {
		queues_end();
		chain_connect(&missing);
	}
	return CL_SUCCESS;
}
