/* Classifies CUDA's calls by name, and names the runtime's errors. */
#include "call_kinds.h"

#include "../card.h"

#include <driver_types.h>
#include <fnmatch.h>
#include <string.h>

#define ENQUEUES (CALL_MAIN | CALL_ENQUEUES)
#define SIZED (CALL_MAIN | CALL_SIZED)

/* The first match counts. Names come without their "cuda" or "cu". */
static const struct {
	const char *pattern;
	uint16_t kind;
} rules[] = {
	{"Launch?(Cooperative)Kernel", CALL_KERNEL | CALL_PLAIN_LAUNCH},
	{"LaunchKernelEx", CALL_KERNEL | CALL_PLAIN_LAUNCH | CALL_CONFIGURED},
	{"Launch*Kernel*", CALL_KERNEL},
	{"GraphLaunch", ENQUEUES | CALL_COMMAND | CALL_LAUNCHES},
	{"GraphAdd?(Kernel|Memcpy|Memset)Node*", CALL_MAIN | CALL_MAKES_NODE},
	{"Launch*", ENQUEUES},
	{"Mem@(cpy|set)*", ENQUEUES | CALL_COMMAND | CALL_MAKES_NODE},
	{"MemPrefetch*", ENQUEUES},
	{"@(Malloc|MemAlloc)Managed", SIZED | CALL_ENQUEUES | CALL_MANAGES},
	{"Malloc?(Host|Async|FromPoolAsync)", SIZED | CALL_ENQUEUES},
	{"MemAlloc?(Host|Async|FromPoolAsync)", SIZED | CALL_ENQUEUES},
	{"?(Mem)Host@(Alloc|Register)", SIZED},
	{"Mem@(Create|Map|Unmap)", SIZED},
	{"@(Malloc|MemAlloc|Free|MemFree)*", ENQUEUES},
	{"@(MemRelease|MemSetAccess|*HostUnregister)", CALL_MAIN},
	{"*Synchronize", CALL_MAIN | CALL_WAITS},
	{"@(StreamWaitEvent|EventRecord*)", CALL_MAIN | CALL_CHEAP},
	{"@(ModuleLoad*|LibraryLoad*)", ENQUEUES | CALL_LOADS},
	{"@(LinkComplete|GraphInstantiate*|GraphUpload)", ENQUEUES},
	{"@(CtxCreate|CtxDestroy|DevicePrimaryCtxRetain|DeviceReset)", CALL_MAIN | CALL_LOADS},
	{"ProfilerStart", CALL_MAIN | CALL_RESUMES},
	{"ProfilerStop", CALL_MAIN | CALL_PAUSES},
	{"@(GetError*|*LastError|CreateChannelDesc|GetProcAddress)", CALL_NO_STATUS},
};

size_t call_name_length(const char *name)
{
	return strcspn(name, "_");
}

static bool matches(const char *pattern, const char *name)
{
	name += strncmp(name, "cuda", 4) == 0 ? 4 : strnlen(name, 2);
	return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

bool call_reaches_peers(const char *name)
{
	return matches("@(CtxEnablePeerAccess|Memcpy*Peer*|IpcOpenMemHandle|"
		       "Mem?(Pool)ImportFromShareableHandle)",
		       name);
}

bool call_lets_card_wait(const char *name)
{
	return call_reaches_peers(name) ||
	       matches("@(MemHostGetDevicePointer|LaunchHostFunc|StreamAddCallback|"
		       "StreamWaitValue*|StreamBatchMemOp|ImportExternalSemaphore)",
		       name);
}

enum gpuprof_role call_role_of(const char *name)
{
	if (call_kind_of(name) & CALL_WAITS)
		return GPUPROF_ROLE_WAIT;
	if (call_kind_of(name) & CALL_SIZED)
		return GPUPROF_ROLE_ALLOCATION;
	return matches("@(ModuleLoad*|LibraryLoad*|LinkAdd*|LinkComplete)", name)
		       ? GPUPROF_ROLE_BUILD
		       : GPUPROF_ROLE_CALL;
}

uint16_t call_kind_of(const char *name)
{
	for (size_t i = 0; i < LENGTH(rules); i++) {
		if (matches(rules[i].pattern, name))
			return rules[i].kind;
	}
	return 0;
}

/* A runtime that is linked statically cannot be asked. */
const char *call_runtime_error(int code)
{
#define NAME(error) \
	case cudaError##error: \
		return "cudaError" #error
	switch (code) {
		NAME(InvalidValue);
		NAME(MemoryAllocation);
		NAME(InitializationError);
		NAME(CudartUnloading);
		NAME(InvalidConfiguration);
		NAME(InvalidPitchValue);
		NAME(InvalidSymbol);
		NAME(InvalidMemcpyDirection);
		NAME(InvalidDeviceFunction);
		NAME(NoDevice);
		NAME(InvalidDevice);
		NAME(NoKernelImageForDevice);
		NAME(InvalidResourceHandle);
		NAME(IllegalAddress);
		NAME(LaunchOutOfResources);
		NAME(LaunchTimeout);
		NAME(Assert);
		NAME(HostMemoryAlreadyRegistered);
		NAME(IllegalInstruction);
		NAME(MisalignedAddress);
		NAME(LaunchFailure);
		NAME(NotSupported);
		NAME(StreamCaptureUnsupported);
		NAME(StreamCaptureInvalidated);
		NAME(Unknown);
	default:
		return NULL;
	}
#undef NAME
}
