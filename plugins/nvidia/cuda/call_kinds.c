#include "call_kinds.h"

#include "../card.h"

#include <driver_types.h>
#include <fnmatch.h>
#include <string.h>

#define ENQUEUES (ROLE_MAIN | ROLE_ENQUEUES)
#define SIZED (ROLE_MAIN | ROLE_SIZED)

/* The first match counts. Names come without their "cuda" or "cu". */
static const struct {
	const char *pattern;
	uint8_t role;
} rules[] = {
	{"Launch*Kernel*", ENQUEUES | ROLE_LAUNCHES},
	{"GraphLaunch", ENQUEUES},
	{"Launch*", ENQUEUES},
	{"Mem@(cpy|set)*", ENQUEUES},
	{"MemPrefetch*", ENQUEUES},
	{"Malloc?(Host|Managed|Async|FromPoolAsync)", SIZED | ROLE_ENQUEUES},
	{"MemAlloc?(Host|Managed|Async|FromPoolAsync)", SIZED | ROLE_ENQUEUES},
	{"?(Mem)Host@(Alloc|Register)", SIZED},
	{"Mem@(Create|Map|Unmap)", SIZED},
	{"@(Malloc|MemAlloc|Free|MemFree)*", ENQUEUES},
	{"@(MemRelease|MemSetAccess|*HostUnregister)", ROLE_MAIN},
	{"*Synchronize", ROLE_MAIN},
	{"@(StreamWaitEvent|EventRecord*)", ROLE_MAIN},
	{"@(ModuleLoad*|LibraryLoad*|LinkComplete|GraphInstantiate*|GraphUpload)", ENQUEUES},
	{"@(CtxCreate|CtxDestroy|DevicePrimaryCtxRetain|DeviceReset)", ROLE_MAIN},
	{"ProfilerStart", ROLE_MAIN | ROLE_RESUMES},
	{"ProfilerStop", ROLE_MAIN | ROLE_PAUSES},
	{"@(GetError*|*LastError|CreateChannelDesc|GetProcAddress)", ROLE_NO_STATUS},
};

size_t role_name_length(const char *name)
{
	return strcspn(name, "_");
}

uint8_t role_of(const char *name)
{
	name += strncmp(name, "cuda", 4) == 0 ? 4 : strnlen(name, 2);
	for (size_t i = 0; i < LENGTH(rules); i++) {
		if (fnmatch(rules[i].pattern, name, FNM_EXTMATCH) == 0)
			return rules[i].role;
	}
	return 0;
}

/* A runtime that is linked statically cannot be asked. */
const char *role_runtime_error(int code)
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
