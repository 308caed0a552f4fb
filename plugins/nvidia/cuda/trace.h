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
	X(cuptiEnableDomain) \
	X(cuptiEnableAllDomains) \
	X(cuptiFinalize) \
	X(cuptiGetCallbackName) \
	X(cuptiGetDeviceId) \
	X(cuptiGetGraphNodeId) \
	X(cuptiGetVersion) \
	X(cuptiActivityConfigureUnifiedMemoryCounter) \
	X(cuptiActivityEnable) \
	X(cuptiActivityDisable) \
	X(cuptiActivityEnableContext) \
	X(cuptiActivityDisableContext) \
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
	/* The functions below set these. */
	CUpti_SubscriberHandle subscriber;
	uint32_t version;
	char cause[256];
};

/* Fills `cupti` and `version`. On failure, `cause` says why. */
bool trace_open(struct trace *trace, const char *path);
/* Does nothing if it has a subscriber. */
CUptiResult trace_subscribe(struct trace *trace);
/* Gives CUPTI our clock and buffers, and may enable the records of memory. */
CUptiResult trace_configure(const struct trace *trace, bool memory);
/* Without `peers`, the records of copies between cards stay as they are. */
CUptiResult trace_switch_work(bool on, bool peers);
/* Only from the callback at the end of a call. It waits until the card is idle. */
void trace_detach(struct trace *trace);
/* All of the steps that switch the records on. On failure, `cause` says why. */
bool trace_start(struct trace *trace, const char *path);
/* If `result` is a failure, puts that into `cause`, and returns false. */
bool trace_check(struct trace *trace, CUptiResult result);
/* The library that another tool has the driver start in the probe's place, or NULL. */
const char *trace_rival(void);
/* nccl_rival.c, in gpuprof: would NCCL load a profiler plugin without the variable? */
bool nccl_has_rival(void);

#endif
