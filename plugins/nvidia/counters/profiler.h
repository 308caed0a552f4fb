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

/*
 * The last member that each struct had in CUDA 12.6. A library refuses a struct that is larger than
 * it knows, so the sizes in the headers would work only with a library at least as new.
 */
#define LAST_OF_Device_GetChipName pChipName
#define LAST_OF_PmSampling_CounterDataImage_Initialize pCounterData
#define LAST_OF_PmSampling_CounterData_GetSampleInfo endTimestamp
#define LAST_OF_PmSampling_DecodeData overflow
#define LAST_OF_PmSampling_Disable pPmSamplingObject
#define LAST_OF_PmSampling_Enable pPmSamplingObject
#define LAST_OF_PmSampling_GetCounterAvailability pCounterAvailabilityImage
#define LAST_OF_PmSampling_GetCounterDataInfo numCompletedSamples
#define LAST_OF_PmSampling_GetCounterDataSize counterDataSize
#define LAST_OF_PmSampling_SetConfig triggerMode
#define LAST_OF_PmSampling_Start pPmSamplingObject
#define LAST_OF_PmSampling_Stop pPmSamplingObject
#define LAST_OF_Profiler_Host_ConfigAddMetrics numMetrics
#define LAST_OF_Profiler_Host_Deinitialize pHostObject
#define LAST_OF_Profiler_Host_EvaluateToGpuValues pMetricValues
#define LAST_OF_Profiler_Host_GetBaseMetrics numMetrics
#define LAST_OF_Profiler_Host_GetConfigImage pConfigImage
#define LAST_OF_Profiler_Host_GetConfigImageSize configImageSize
#define LAST_OF_Profiler_Host_GetMetricProperties metricType
#define LAST_OF_Profiler_Host_GetNumOfPasses numOfPasses
#define LAST_OF_Profiler_Host_GetSubMetrics ppSubMetrics
#define LAST_OF_Profiler_Host_Initialize pHostObject
#define LAST_OF_Profiler_Initialize pPriv

/* The parameters of one call. */
#define PARAMETERS(kind, name, ...) \
	CUpti_##kind##_Params name = { \
		.structSize = CUPTI_PROFILER_STRUCT_SIZE(CUpti_##kind##_Params, LAST_OF_##kind), \
		__VA_ARGS__}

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
