/*
 * Stands in for the few functions of the driver that the probe must hear of while it does without
 * CUPTI. Only a run that is known to have pauses or gaps preloads this library.
 *
 * CUDA's runtime finds cuGetProcAddress with dlsym, and all else with that. Code that gets them in
 * another way goes past us, and the probe is told. None is exported, since some libraries have
 * variables of those names.
 */
#include "guest/next_dlsym.h"

#include "entrance.h"
#include "guest/imports.h"
#include "guest/walk.h"

#include <cuda.h>
#include <errno.h>
#include <stdatomic.h>
#include <string.h>

/* The runtime asks for its first form too. */
#undef cuIpcOpenMemHandle

#define DRIVER "libcuda.so.1"

/* Each symbol, with the version of CUDA that gave it these parameters. */
#define FUNCTIONS(X) \
	X(cuInit, 2000) \
	X(cuGetProcAddress, 11030) \
	X(cuGetProcAddress_v2, 12000) \
	X(cuProfilerStart, 4000) \
	X(cuProfilerStop, 4000) \
	X(cuMemAlloc_v2, 3020) \
	X(cuMemAllocPitch_v2, 3020) \
	X(cuMemAllocAsync, 11020) \
	X(cuMemAllocAsync_ptsz, 11020) \
	X(cuMemAllocFromPoolAsync, 11020) \
	X(cuMemAllocFromPoolAsync_ptsz, 11020) \
	X(cuMemMap, 10020) \
	X(cuMemFree_v2, 3020) \
	X(cuMemFreeAsync, 11020) \
	X(cuMemFreeAsync_ptsz, 11020) \
	X(cuMemUnmap, 10020) \
	X(cuMemAllocManaged, 6000) \
	X(cuArrayCreate_v2, 3020) \
	X(cuArray3DCreate_v2, 3020) \
	X(cuMipmappedArrayCreate, 5000) \
	X(cuMemHostGetDevicePointer_v2, 3020) \
	X(cuCtxEnablePeerAccess, 4000) \
	X(cuIpcOpenMemHandle, 4010) \
	X(cuIpcOpenMemHandle_v2, 11000) \
	X(cuMemImportFromShareableHandle, 10020) \
	X(cuMemPoolImportFromShareableHandle, 11020)

#define NUMBER(symbol, version) NUMBER_##symbol,

enum number {
	FUNCTIONS(NUMBER) FUNCTION_COUNT
};

static const struct entrance_listener *_Atomic listener;
static THREAD_LOCAL bool is_starting;
static _Atomic bool is_bypassed;

static void *find_real(enum number number);
static void substitute(const char *name, void **address);

#define STAND_IN(symbol, parameters, arguments, before, after) \
	static CUresult CUDAAPI own_##symbol parameters \
	{ \
		__typeof__(own_##symbol) *real = find_real(NUMBER_##symbol); \
		before; \
		const CUresult result = real arguments; \
		after; \
		return result; \
	}

#define TELL(event, ...) (listener ? listener->event(__VA_ARGS__) : (void)0)
#define ALLOCATES(symbol, parameters, arguments, address, bytes) \
	STAND_IN(symbol, parameters, arguments, , if (!result) TELL(allocated, address, bytes))
#define RELEASES(symbol, parameters, arguments, bytes) \
	STAND_IN(symbol, parameters, arguments, TELL(releasing, at, bytes), )
#define NEEDS_CUPTI(symbol, parameters, arguments) \
	STAND_IN(symbol, parameters, arguments, TELL(need_cupti), )
#define KEEPS_CUPTI(symbol, parameters, arguments) \
	STAND_IN(symbol, parameters, arguments, TELL(keep_cupti), )
#define MEETS_OTHERS(symbol, parameters, arguments) \
	STAND_IN(symbol, parameters, arguments, TELL(meet_others), )

/* clang-format off */
STAND_IN(cuInit, (unsigned flags), (flags), is_starting = true, is_starting = false)
STAND_IN(cuGetProcAddress, (const char *name, void **address, int version, cuuint64_t flags),
	 (name, address, version, flags), , if (!result) substitute(name, address))
STAND_IN(cuGetProcAddress_v2,
	 (const char *name, void **address, int version, cuuint64_t flags,
	  CUdriverProcAddressQueryResult *found),
	 (name, address, version, flags, found), , if (!result) substitute(name, address))
STAND_IN(cuProfilerStart, (void), (), TELL(resume), )
KEEPS_CUPTI(cuProfilerStop, (void), ())
ALLOCATES(cuMemAlloc_v2, (CUdeviceptr *at, size_t bytes), (at, bytes), *at, bytes)
ALLOCATES(cuMemAllocPitch_v2,
	  (CUdeviceptr *at, size_t *pitch, size_t width, size_t height, unsigned element),
	  (at, pitch, width, height, element), *at, *pitch * height)
ALLOCATES(cuMemAllocAsync, (CUdeviceptr *at, size_t bytes, CUstream stream), (at, bytes, stream),
	  *at, bytes)
ALLOCATES(cuMemAllocAsync_ptsz, (CUdeviceptr *at, size_t bytes, CUstream stream),
	  (at, bytes, stream), *at, bytes)
ALLOCATES(cuMemAllocFromPoolAsync,
	  (CUdeviceptr *at, size_t bytes, CUmemoryPool pool, CUstream stream),
	  (at, bytes, pool, stream), *at, bytes)
ALLOCATES(cuMemAllocFromPoolAsync_ptsz,
	  (CUdeviceptr *at, size_t bytes, CUmemoryPool pool, CUstream stream),
	  (at, bytes, pool, stream), *at, bytes)
ALLOCATES(cuMemMap,
	  (CUdeviceptr at, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,
	   unsigned long long flags),
	  (at, bytes, offset, handle, flags), at, bytes)
RELEASES(cuMemFree_v2, (CUdeviceptr at), (at), 1)
RELEASES(cuMemFreeAsync, (CUdeviceptr at, CUstream stream), (at, stream), 1)
RELEASES(cuMemFreeAsync_ptsz, (CUdeviceptr at, CUstream stream), (at, stream), 1)
RELEASES(cuMemUnmap, (CUdeviceptr at, size_t bytes), (at, bytes), bytes)
/* Only CUPTI can follow this memory. */
KEEPS_CUPTI(cuMemAllocManaged, (CUdeviceptr *at, size_t bytes, unsigned flags), (at, bytes, flags))
NEEDS_CUPTI(cuArrayCreate_v2, (CUarray *array, const CUDA_ARRAY_DESCRIPTOR *shape), (array, shape))
NEEDS_CUPTI(cuArray3DCreate_v2, (CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape),
	    (array, shape))
NEEDS_CUPTI(cuMipmappedArrayCreate,
	    (CUmipmappedArray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels),
	    (array, shape, levels))
/* After these, a kernel may wait for the host or another card, and so attaching might never end. */
KEEPS_CUPTI(cuMemHostGetDevicePointer_v2, (CUdeviceptr *at, void *host, unsigned flags),
	    (at, host, flags))
MEETS_OTHERS(cuCtxEnablePeerAccess, (CUcontext peer, unsigned flags), (peer, flags))
MEETS_OTHERS(cuIpcOpenMemHandle, (CUdeviceptr *at, CUipcMemHandle handle, unsigned flags),
	     (at, handle, flags))
MEETS_OTHERS(cuIpcOpenMemHandle_v2, (CUdeviceptr *at, CUipcMemHandle handle, unsigned flags),
	     (at, handle, flags))
MEETS_OTHERS(cuMemImportFromShareableHandle,
	     (CUmemGenericAllocationHandle *handle, void *shared, CUmemAllocationHandleType type),
	     (handle, shared, type))
MEETS_OTHERS(cuMemPoolImportFromShareableHandle,
	     (CUmemoryPool *pool, void *shared, CUmemAllocationHandleType type,
	      unsigned long long flags),
	     (pool, shared, type, flags))
/* clang-format on */

#define ROW(symbol, version) {#symbol, version, (void *)own_##symbol},

static const struct function {
	const char *symbol;
	int32_t version;
	void *ours;
} functions[] = {FUNCTIONS(ROW)};

/* A stand-in is handed out only once this has found its function. */
static void *find_real(enum number number)
{
	static void *_Atomic known[FUNCTION_COUNT];

	if (known[number])
		return known[number];

	const int saved = errno;
	void *driver = dlopen(DRIVER, RTLD_LAZY | RTLD_NOLOAD); /* and so it stays loaded */
	void *address = driver ? libc_dlsym(driver, functions[number].symbol) : NULL;

	dlerror();
	errno = saved;
	known[number] = address;
	return address;
}

static void note_bypass(void)
{
	if (!atomic_exchange(&is_bypassed, true))
		TELL(bypassed);
}

/* What cuGetProcAddress gives for the form that we know. It need not be the exported address. */
static void *handed_out(const struct function *function, const char *name)
{
	__typeof__(own_cuGetProcAddress) *get = find_real(NUMBER_cuGetProcAddress);
	const cuuint64_t flags = strstr(function->symbol, "_ptsz")
					 ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
					 : CU_GET_PROC_ADDRESS_LEGACY_STREAM;
	void *address = NULL;

	return get && !get(name, &address, function->version, flags) ? address : NULL;
}

static void substitute(const char *name, void **address)
{
	const size_t length = strlen(name);
	bool is_wanted = false;

	for (enum number i = 0; *address && i < FUNCTION_COUNT; i++) {
		const struct function *function = &functions[i];

		if (strcspn(function->symbol, "_") != length ||
		    strncmp(function->symbol, name, length) != 0)
			continue;
		is_wanted = true;
		if (*address == handed_out(function, name) && find_real(i)) {
			*address = function->ours;
			return;
		}
	}
	if (is_wanted)
		note_bypass();
}

static enum number number_of(const char *symbol)
{
	enum number number = 0;

	while (number < FUNCTION_COUNT && strcmp(symbol, functions[number].symbol) != 0)
		number++;
	return number;
}

/* Once CUDA has started, it does not matter who else calls cuInit. */
static bool matters(enum number number)
{
	return number < FUNCTION_COUNT && number != NUMBER_cuInit;
}

static void check_import(const struct import *import, void *found)
{
	if (strncmp(import->name, "cu", 2) == 0 && matters(number_of(import->name)))
		*(bool *)found = true;
}

struct search {
	size_t position;
	bool found;
};

/* New libraries come last. The list's lock guards the statics. */
static int check_library(struct dl_phdr_info *library, size_t size, void *context)
{
	static size_t checked;
	static uint64_t unloads;
	struct search *search = context;

	if (unloads != library->dlpi_subs)
		checked = 0;
	unloads = library->dlpi_subs;
	if (++search->position > checked) {
		imports_each(library, check_import, &search->found);
		/* Another thread may walk before the bypass is noted, and must find it too. */
		if (!search->found)
			checked = search->position;
	}
	return search->found;
}

bool cuda_entrance_check(void)
{
	if (!is_bypassed && walk_libraries(check_library, &(struct search){0}))
		note_bypass();
	return is_bypassed;
}

/* A program usually looks into a library that it has loaded before it calls it. */
NOINLINE static void *find_ours(void *handle, const char *name)
{
	const enum number number = number_of(name);
	const bool is_library = handle != RTLD_NEXT && handle != RTLD_DEFAULT;

	if (is_library && listener)
		cuda_entrance_check();
	if (number == FUNCTION_COUNT || !find_real(number))
		return NULL;
	if (is_library && next_dlsym(handle, name) == find_real(number))
		return functions[number].ours;
	if (matters(number))
		note_bypass();
	return NULL;
}

EARLY GPUPROF_EXPORT void *dlsym(void *handle, const char *name)
{
	if (!next_dlsym)
		find_dlsym();

	const bool is_of_interest = listener || (name[0] == 'c' && name[1] == 'u');
	void *ours = is_of_interest ? find_ours(handle, name) : NULL;
	const dlsym_fn other = next_dlsym;

	if (ours)
		return ours;
	TAIL_CALL return other(handle, name);
}

bool cuda_entrance_listen(const struct entrance_listener *new_listener)
{
	if (!is_starting)
		return false;
	walk_watch_forks();
	if (cuda_entrance_check())
		return false;
	listener = new_listener;
	/* Another thread's bypass may have come just too early to be told. */
	return !is_bypassed;
}
