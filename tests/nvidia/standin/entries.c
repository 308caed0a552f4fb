/* The driver's functions that a program reaches as CUDA's runtime does. Addresses only count up. */
#include "activity.h"
#include "standin.h"

#include <string.h>

#undef cuGetProcAddress

#define FIRST_ADDRESS 0x10000000

/* The headers that scripts/install-cuda-headers gives declare none of these. */
CUresult cuGetProcAddress(const char *name, void **address, int version, cuuint64_t flags);
CUresult cuProfilerStart(void);
CUresult cuProfilerStop(void);

static CUdeviceptr next_address = FIRST_ADDRESS;

static CUresult start(unsigned flags)
{
	standin_inject();
	return (CUresult)tape_failure("cuInit");
}

static CUresult notify(CUpti_CallbackId id)
{
	for (CUpti_ApiCallbackSite site = CUPTI_API_ENTER; site <= CUPTI_API_EXIT; site++)
		standin_notify(CUPTI_CB_DOMAIN_DRIVER_API, id,
			       &(const CUpti_CallbackData){.callbackSite = site});
	return CUDA_SUCCESS;
}

static CUresult start_profiler(void)
{
	return notify(CUPTI_DRIVER_TRACE_CBID_cuProfilerStart);
}

static CUresult stop_profiler(void)
{
	return notify(CUPTI_DRIVER_TRACE_CBID_cuProfilerStop);
}

static CUresult enable_peer(CUcontext peer, unsigned flags)
{
	return notify(CUPTI_DRIVER_TRACE_CBID_cuCtxEnablePeerAccess);
}

static CUresult import_pool(CUmemoryPool *pool, void *handle, CUmemAllocationHandleType type,
			    unsigned long long flags)
{
	return notify(CUPTI_DRIVER_TRACE_CBID_cuMemPoolImportFromShareableHandle);
}

static CUresult open_shared(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags)
{
	return notify(CUPTI_DRIVER_TRACE_CBID_cuIpcOpenMemHandle_v2);
}

static CUresult allocate(CUdeviceptr *address, size_t bytes)
{
	*address = next_address;
	next_address += bytes;
	standin_memory(*address, bytes, false);
	return CUDA_SUCCESS;
}

static CUresult allocate_anew(CUdeviceptr *address, size_t bytes)
{
	return allocate(address, bytes);
}

static CUresult release(CUdeviceptr address)
{
	standin_memory(address, STANDIN_BLOCK_BYTES, true);
	return CUDA_SUCCESS;
}

static CUresult make_array(CUarray *array, const CUDA_ARRAY_DESCRIPTOR *shape)
{
	return allocate(&(CUdeviceptr){0}, shape->Width);
}

/* With the line "changed", later versions of CUDA get another cuMemAlloc. */
static CUresult look_up(const char *name, void **address, int version, cuuint64_t flags)
{
	const struct {
		const char *name;
		void *address;
	} known[] = {
		{"cuInit", start},
		{"cuProfilerStart", start_profiler},
		{"cuProfilerStop", stop_profiler},
		{"cuCtxEnablePeerAccess", enable_peer},
		{"cuMemPoolImportFromShareableHandle", import_pool},
		{"cuIpcOpenMemHandle", version >= 11000 ? open_shared : NULL},
		{"cuMemAlloc",
		 tape_line("changed", 0) && version > 12000 ? allocate_anew : allocate},
		{"cuMemFree", release},
		{"cuArrayCreate", make_array},
	};

	*address = NULL;
	for (size_t i = 0; i < sizeof(known) / sizeof(known[0]); i++) {
		if (strcmp(name, known[i].name) == 0)
			*address = known[i].address;
	}
	return *address ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuGetProcAddress(const char *name, void **address, int version, cuuint64_t flags)
{
	return look_up(name, address, version, flags);
}

CUresult cuGetProcAddress_v2(const char *name, void **address, int version, cuuint64_t flags,
			     CUdriverProcAddressQueryResult *found)
{
	return look_up(name, address, version, flags);
}

CUresult cuInit(unsigned flags)
{
	return start(flags);
}

CUresult cuProfilerStart(void)
{
	return start_profiler();
}

CUresult cuProfilerStop(void)
{
	return stop_profiler();
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags)
{
	return enable_peer(peer, flags);
}

CUresult cuMemPoolImportFromShareableHandle(CUmemoryPool *pool, void *handle,
					    CUmemAllocationHandleType type,
					    unsigned long long flags)
{
	return import_pool(pool, handle, type, flags);
}

CUresult cuIpcOpenMemHandle(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags)
{
	return open_shared(address, handle, flags);
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes)
{
	return allocate(address, bytes);
}

CUresult cuMemFree(CUdeviceptr address)
{
	return release(address);
}

CUresult cuArrayCreate(CUarray *array, const CUDA_ARRAY_DESCRIPTOR *shape)
{
	return make_array(array, shape);
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
				CUdeviceptr address)
{
	for (unsigned i = 0; i < count; i++)
		*(uint32_t *)values[i] = attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE
						 ? CU_MEMORYTYPE_DEVICE
						 : 0;
	return CUDA_SUCCESS;
}
