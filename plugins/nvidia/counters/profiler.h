/* CUPTI's profiler interface: what a card can count, and sampling it. */
#ifndef NVIDIA_COUNTERS_PROFILER_H
#define NVIDIA_COUNTERS_PROFILER_H

#include "../libraries.h"

#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>

#define PROFILER_FUNCTIONS(X) \
	X(cuptiDeviceGetChipName) \
	X(cuptiPmSamplingCounterDataGetSampleInfo) \
	X(cuptiPmSamplingCounterDataImageInitialize) \
	X(cuptiPmSamplingDecodeData) \
	X(cuptiPmSamplingDisable) \
	X(cuptiPmSamplingEnable) \
	X(cuptiPmSamplingGetCounterAvailability) \
	X(cuptiPmSamplingGetCounterDataInfo) \
	X(cuptiPmSamplingGetCounterDataSize) \
	X(cuptiPmSamplingSetConfig) \
	X(cuptiPmSamplingStart) \
	X(cuptiPmSamplingStop) \
	X(cuptiProfilerHostConfigAddMetrics) \
	X(cuptiProfilerHostDeinitialize) \
	X(cuptiProfilerHostEvaluateToGpuValues) \
	X(cuptiProfilerHostGetBaseMetrics) \
	X(cuptiProfilerHostGetConfigImage) \
	X(cuptiProfilerHostGetConfigImageSize) \
	X(cuptiProfilerHostGetMetricProperties) \
	X(cuptiProfilerHostGetNumOfPasses) \
	X(cuptiProfilerHostGetSubMetrics) \
	X(cuptiProfilerHostInitialize) \
	X(cuptiProfilerInitialize)

struct profiler {
	PROFILER_FUNCTIONS(DECLARE_FUNCTION)
};

extern struct profiler profiler;

/* The parameters of one call. */
#define PARAMETERS(kind, name, ...) \
	CUpti_##kind##_Params name = {.structSize = CUpti_##kind##_Params_STRUCT_SIZE, __VA_ARGS__}

/* A card, and the object that knows its chip's metrics. */
struct chip {
	size_t ordinal;
	struct card card;
	const char *name;
	uint8_t *availability;
	CUpti_Profiler_Host_Object *metrics;
};

/* Starts CUDA and CUPTI, and describes the chosen cards. Returns how many, or the failure. */
int profiler_start(const struct gpuprof_host *host, struct chip chips[MAX_CARDS]);
int profiler_open_chip(const struct gpuprof_host *host, struct chip *chip);
void profiler_close_chip(struct chip *chip);
/* Returns 0 for success, or fails with the cause and its remedy. */
int profiler_check(const struct gpuprof_host *host, const struct chip *chip, CUptiResult result);

#endif
