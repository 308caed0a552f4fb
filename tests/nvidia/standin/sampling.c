/* CUPTI's PM sampling. The chip has the tape's metrics, and a sample is ready when it has ended. */
#include "standin.h"

#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>
#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CALL(function, kind) CUptiResult cupti##function(CUpti_##kind##_Params *pParams)
/* With a line "real LIBRARY CHIP", that CUPTI answers for the chip's metrics: it needs no card. */
#define ASK_REAL() \
	if (tape_line("real", 0)) \
	return ask_real(__func__, pParams)
#define HOST(function, kind) \
	CALL(function, kind) \
	{ \
		ASK_REAL(); \
		return (CUptiResult)tape_failure(__func__); \
	}
#define PLAIN(function, kind) \
	CALL(function, kind) \
	{ \
		return (CUptiResult)tape_failure(__func__); \
	}

static size_t passes, room, first, count;
static int64_t shift_ns;

static CUptiResult ask_real(const char *name, void *parameters)
{
	void *library = dlopen(tape_line("real", 0)->word[1], RTLD_NOW);
	CUptiResult (*function)(void *) = library ? dlsym(library, name) : NULL;

	if (!function)
		errx(1, "%s", dlerror());
	return function(parameters);
}

PLAIN(ProfilerInitialize, Profiler_Initialize)
PLAIN(PmSamplingGetCounterAvailability, PmSampling_GetCounterAvailability)
HOST(ProfilerHostDeinitialize, Profiler_Host_Deinitialize)
HOST(ProfilerHostGetConfigImageSize, Profiler_Host_GetConfigImageSize)
HOST(ProfilerHostGetConfigImage, Profiler_Host_GetConfigImage)
HOST(ProfilerHostGetSubMetrics, Profiler_Host_GetSubMetrics)
PLAIN(PmSamplingEnable, PmSampling_Enable)
PLAIN(PmSamplingDisable, PmSampling_Disable)
PLAIN(PmSamplingStart, PmSampling_Start)
PLAIN(PmSamplingStop, PmSampling_Stop)

static int column_of(const char *metric)
{
	const struct line *line = NULL;

	for (int i = 0; (line = tape_line("metric", (size_t)i)); i++) {
		if (strcmp(line->word[1], metric) == 0)
			return i;
	}
	return -1;
}

CALL(DeviceGetChipName, Device_GetChipName)
{
	pParams->pChipName = tape_line("real", 0) ? tape_line("real", 0)->word[2] : "GH100";
	return CUPTI_SUCCESS;
}

CALL(ProfilerHostInitialize, Profiler_Host_Initialize)
{
	pParams->pCounterAvailabilityImage = NULL;
	passes = 0;
	ASK_REAL();
	return CUPTI_SUCCESS;
}

/* As CUPTI 12.6 does, it refuses the members that came later. */
CALL(PmSamplingSetConfig, PmSampling_SetConfig)
{
	if (pParams->structSize >
	    CUPTI_PROFILER_STRUCT_SIZE(CUpti_PmSampling_SetConfig_Params, triggerMode))
		return CUPTI_ERROR_INVALID_PARAMETER;
	return (CUptiResult)tape_failure(__func__);
}

CALL(ProfilerHostGetMetricProperties, Profiler_Host_GetMetricProperties)
{
	ASK_REAL();
	pParams->pDimUnit = strstr(pParams->pMetricName, "bytes") ? "byte" : "percent";
	return column_of(pParams->pMetricName) < 0 ? CUPTI_ERROR_INVALID_METRIC_NAME
						   : CUPTI_SUCCESS;
}

CALL(ProfilerHostGetBaseMetrics, Profiler_Host_GetBaseMetrics)
{
	static const char *names[MAX_WORDS];
	const struct line *line = NULL;

	ASK_REAL();
	pParams->ppMetricNames = names;
	while (!pParams->metricType && (line = tape_line("metric", pParams->numMetrics)))
		names[pParams->numMetrics++] = line->word[1];
	return CUPTI_SUCCESS;
}

/* As in CUPTI, each call starts a pass. */
CALL(ProfilerHostConfigAddMetrics, Profiler_Host_ConfigAddMetrics)
{
	ASK_REAL();
	passes++;
	return CUPTI_SUCCESS;
}

CALL(ProfilerHostGetNumOfPasses, Profiler_Host_GetNumOfPasses)
{
	ASK_REAL();
	pParams->numOfPasses = passes + (size_t)tape_failure(__func__);
	return CUPTI_SUCCESS;
}

/* Less room than was asked for, so that the image fills. */
CALL(PmSamplingGetCounterDataSize, PmSampling_GetCounterDataSize)
{
	room = pParams->maxSamples / 32;
	return CUPTI_SUCCESS;
}

CALL(PmSamplingCounterDataImageInitialize, PmSampling_CounterDataImage_Initialize)
{
	first += count;
	count = 0;
	return CUPTI_SUCCESS;
}

/* From the tape's wall clock to this machine's. */
static bool find_shift(void)
{
	const struct line *clocks = tape_line("clocks", 0);
	FILE *file = shift_ns ? NULL : fopen(SHIFT_FILE, "re");

	if (file && fread(&shift_ns, sizeof(shift_ns), 1, file) == 1)
		shift_ns += tape_number(clocks->word[2]) - tape_number(clocks->word[1]);
	if (file)
		fclose(file);
	return shift_ns != 0;
}

CALL(PmSamplingDecodeData, PmSampling_DecodeData)
{
	const struct line *line = NULL;

	while (find_shift() && count < room && (line = tape_line("sample", first + count)) &&
	       tape_number(line->word[2]) + shift_ns <= clock_now(CLOCK_MONOTONIC))
		count++;
	pParams->decodeStopReason = count == room
					    ? CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL
					    : CUPTI_PM_SAMPLING_DECODE_STOP_REASON_END_OF_RECORDS;
	pParams->overflow = (uint8_t)tape_failure(__func__);
	return pParams->overflow ? CUPTI_ERROR_OUT_OF_MEMORY : CUPTI_SUCCESS;
}

CALL(PmSamplingGetCounterDataInfo, PmSampling_GetCounterDataInfo)
{
	pParams->numCompletedSamples = count;
	return CUPTI_SUCCESS;
}

CALL(PmSamplingCounterDataGetSampleInfo, PmSampling_CounterData_GetSampleInfo)
{
	static int64_t to_wall_ns;
	const struct line *line = tape_line("sample", first + pParams->sampleIndex);

	if (!to_wall_ns)
		to_wall_ns = shift_ns + clock_now(CLOCK_REALTIME) - clock_now(CLOCK_MONOTONIC);
	pParams->startTimestamp = (uint64_t)(tape_number(line->word[1]) + to_wall_ns);
	pParams->endTimestamp = (uint64_t)(tape_number(line->word[2]) + to_wall_ns);
	return CUPTI_SUCCESS;
}

CALL(ProfilerHostEvaluateToGpuValues, Profiler_Host_EvaluateToGpuValues)
{
	const struct line *line = tape_line("sample", first + pParams->rangeIndex);

	for (size_t i = 0; i < pParams->numMetrics; i++)
		pParams->pMetricValues[i] =
			column_of(pParams->ppMetricNames[i]) < 0
				? 0
				: strtod(line->word[3 + column_of(pParams->ppMetricNames[i])],
					 NULL);
	return CUPTI_SUCCESS;
}
