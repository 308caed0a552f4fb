// The floor of any CUDA profiler: has CUPTI make the records that gpuprof keeps, and drops them.
#include <cstdlib>
#include <cstring>
#include <cupti.h>

static const size_t buffer_size = 4 << 20;

static void CUPTIAPI lend(uint8_t **bytes, size_t *size, size_t *most_records)
{
	*bytes = (uint8_t *)malloc(*size = buffer_size);
	*most_records = 0;
}

static void CUPTIAPI drop(CUcontext, uint32_t, uint8_t *bytes, size_t, size_t)
{
	free(bytes);
}

static bool is_kept(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
	static const char *const parts[] = {"Launch", "Memcpy",	     "Memset",
					    "Malloc", "MemAlloc",    "Synchronize",
					    "Free",   "EventRecord", "StreamWaitEvent"};
	const char *name = nullptr;

	if (cuptiGetCallbackName(domain, id, &name) || !name)
		return false;
	for (const char *part : parts) {
		if (strstr(name, part))
			return true;
	}
	return false;
}

extern "C" int InitializeInjection()
{
	static const CUpti_ActivityKind kinds[] = {
		CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
		CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET,
		CUPTI_ACTIVITY_KIND_MEMORY2};

	cuptiActivityRegisterCallbacks(lend, drop);
	for (const CUpti_ActivityKind kind : kinds) {
		if (cuptiActivityEnable(kind))
			abort();
	}
	for (CUpti_CallbackId id = 1; id < 2048; id++) {
		if (is_kept(CUPTI_CB_DOMAIN_RUNTIME_API, id))
			cuptiActivityEnableRuntimeApi(id, 1);
		if (is_kept(CUPTI_CB_DOMAIN_DRIVER_API, id))
			cuptiActivityEnableDriverApi(id, 1);
	}
	return 1;
}
