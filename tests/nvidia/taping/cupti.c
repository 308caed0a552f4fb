/* Records CUPTI's callbacks and records on a tape. */
#include "tape.h"

#include <cupti.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

static CUpti_CallbackFunc on_call;
static CUpti_BuffersCallbackCompleteFunc on_buffer;
static uint64_t sample_start, sample_end;

static void tape_node(CUpti_CallbackId id, const CUpti_ResourceData *resource)
{
	const CUpti_GraphData *graph = resource->resourceDescriptor;
	uint64_t node = 0, original = 0;

	cuptiGetGraphNodeId(graph->node, &node);
	if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED)
		cuptiGetGraphNodeId(graph->originalNode, &original);

	FILE *tape = begin_line("node");

	fprintf(tape, " %" PRIu64 " %" PRIu64, node, original);
	end_line(tape);
}

static void tape_call(CUpti_CallbackDomain domain, CUpti_CallbackId id,
		      const CUpti_CallbackData *site)
{
	const bool enters = site->callbackSite == CUPTI_API_ENTER;
	const bool sized =
		strstr(site->functionName, "Malloc") || strstr(site->functionName, "Alloc");
	const char *name = NULL;
	uint64_t now = 0;

	cuptiGetTimestamp(&now);
	cuptiGetCallbackName(domain, id, &name);

	FILE *tape = begin_line(enters ? "enter" : "leave");

	fprintf(tape, " %" PRIu64 " %d %u %s %u %zu %d", now, domain, id, name, site->correlationId,
		sized ? ((const size_t *)site->functionParams)[1] : 0,
		enters ? 0 : *(const int *)site->functionReturnValue);
	end_line(tape);
}

static void CUPTIAPI tape_callback(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id,
				   const void *data)
{
	if (domain == CUPTI_CB_DOMAIN_RESOURCE)
		tape_node(id, data);
	else
		tape_call(domain, id, data);
	on_call(context, domain, id, data);
}

static void tape_record(const CUpti_Activity *record, const uint8_t *end)
{
	FILE *tape = begin_line("record");

	put_bytes(tape, record, (size_t)(end - (const uint8_t *)record));
	if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
		fprintf(tape, " %s", ((const CUpti_ActivityKernel9 *)record)->name);
	end_line(tape);
}

static void CUPTIAPI tape_buffer(CUcontext context, uint32_t stream, uint8_t *bytes, size_t size,
				 size_t used)
{
	CUpti_Activity *record = NULL, *last = NULL;

	for (; cuptiActivityGetNextRecord(bytes, used, &record) == CUPTI_SUCCESS; last = record) {
		if (last)
			tape_record(last, (const uint8_t *)record);
	}
	if (last)
		tape_record(last, bytes + used);
	on_buffer(context, stream, bytes, size, used);
}

/* Samples are timed by the first, and the records of work by the second. */
static void tape_clocks(void)
{
	static const clockid_t clocks[] = {CLOCK_REALTIME, CLOCK_MONOTONIC};
	FILE *tape = begin_line("clocks");

	for (size_t i = 0; i < 2; i++) {
		struct timespec now;

		clock_gettime(clocks[i], &now);
		fprintf(tape, " %ld%09ld", now.tv_sec, now.tv_nsec);
	}
	end_line(tape);
}

CUptiResult CUPTIAPI cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
				    void *userdata)
{
	on_call = callback;
	return REAL(cuptiSubscribe)(subscriber, tape_callback, userdata);
}

CUptiResult CUPTIAPI
cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
			       CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
	on_buffer = funcBufferCompleted;
	return REAL(cuptiActivityRegisterCallbacks)(funcBufferRequested, tape_buffer);
}

CUptiResult CUPTIAPI
cuptiPmSamplingCounterDataGetSampleInfo(CUpti_PmSampling_CounterData_GetSampleInfo_Params *pParams)
{
	const CUptiResult result = REAL(cuptiPmSamplingCounterDataGetSampleInfo)(pParams);

	sample_start = pParams->startTimestamp;
	sample_end = pParams->endTimestamp;
	return result;
}

CUptiResult CUPTIAPI
cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params *pParams)
{
	static bool named;
	const CUptiResult result = REAL(cuptiProfilerHostEvaluateToGpuValues)(pParams);

	for (size_t i = 0; !named && i < pParams->numMetrics; i++) {
		FILE *tape = begin_line("metric ");

		fputs(pParams->ppMetricNames[i], tape);
		end_line(tape);
	}
	if (!named)
		tape_clocks();
	named = true;

	FILE *tape = begin_line("sample");

	fprintf(tape, " %" PRIu64 " %" PRIu64, sample_start, sample_end);
	for (size_t i = 0; i < pParams->numMetrics; i++)
		fprintf(tape, " %.12g", pParams->pMetricValues[i]);
	end_line(tape);
	return result;
}
