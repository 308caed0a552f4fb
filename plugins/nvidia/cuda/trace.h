/* Starts CUPTI's trace. The probe does that in the program, and `doctor` does it to try it. */
#ifndef NVIDIA_CUDA_TRACE_H
#define NVIDIA_CUDA_TRACE_H

#include "../libraries.h"

#include <cupti.h>

#define PROBE_NAME "nvidia-cuda-probe"
#define CUDA_VARIABLE "CUDA_INJECTION64_PATH"
#define NCCL_VARIABLE "NCCL_PROFILER_PLUGIN"

#define CUPTI_FUNCTIONS(X) \
	X(cuptiSubscribe) \
	X(cuptiUnsubscribe) \
	X(cuptiEnableCallback) \
	X(cuptiGetCallbackName) \
	X(cuptiGetDeviceId) \
	X(cuptiGetGraphNodeId) \
	X(cuptiGetVersion) \
	X(cuptiActivityConfigureUnifiedMemoryCounter) \
	X(cuptiActivityEnable) \
	X(cuptiActivityFlushAll) \
	X(cuptiActivityGetNextRecord) \
	X(cuptiActivityGetNumDroppedRecords) \
	X(cuptiActivityRegisterCallbacks) \
	X(cuptiActivityRegisterTimestampCallback)

struct cupti {
	CUPTI_FUNCTIONS(DECLARE_FUNCTION)
};

extern struct cupti cupti;

struct trace {
	CUpti_CallbackFunc on_call;
	CUpti_BuffersCallbackRequestFunc lend;
	CUpti_BuffersCallbackCompleteFunc take_back;
	/* trace_start sets these. */
	CUpti_SubscriberHandle subscriber;
	uint32_t version;
	char cause[256];
};

/* Fills `cupti`, subscribes, and enables the records of work. On failure, `cause` says why. */
bool trace_start(struct trace *trace, const char *path);
/* Undoes the subscription if `result` is a failure, and then returns false. */
bool trace_check(struct trace *trace, CUptiResult result);
/* The library that another tool has the driver start in the probe's place, or NULL. */
const char *trace_rival(void);
/* nccl_rival.c, in gpuprof: would NCCL load a profiler plugin without the variable? */
bool nccl_has_rival(void);

#endif
