/* The steps that make CUPTI deliver callbacks and records. */
#include "trace.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* As cuptiGetVersion counts. The headers give 19 for CUDA 12.0, but 12.1 answers 18. */
#define OLDEST_VERSION 18

struct cupti cupti;

static bool fail(struct trace *trace, const char *cause, const char *detail)
{
	snprintf(trace->cause, sizeof(trace->cause), "%s%s", cause, detail);
	return false;
}

bool trace_open(struct trace *trace, const char *path)
{
	struct cupti *functions = &cupti;
	uint32_t version = 0;
	const char *missing = NULL, *cause = NULL;
	void *library = libraries_open_cupti(path, &cause);

	if (!library)
		return fail(trace, cause, "");
	CUPTI_FUNCTIONS(FIND_FUNCTION)
	if (missing || functions->cuptiGetVersion(&version) || version < OLDEST_VERSION)
		return fail(trace, "this CUPTI is older than CUDA 12", "");
	trace->version = version;
	return true;
}

static uint64_t CUPTIAPI timestamp(void)
{
	return (uint64_t)clock_ns();
}

bool trace_check(struct trace *trace, CUptiResult result)
{
	if (!result)
		return true;
	if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
		return fail(trace, "another tool, or the program itself, holds CUPTI", "");
	return fail(trace, "CUPTI says ", libraries_cupti_error(result));
}

CUptiResult trace_subscribe(struct trace *trace)
{
	CUpti_SubscriberHandle subscriber = trace->subscriber;
	const CUptiResult result =
		subscriber ? CUPTI_SUCCESS
			   : cupti.cuptiSubscribe(&subscriber, trace->on_call, NULL);

	if (!result)
		trace->subscriber = subscriber;
	return result;
}

CUptiResult trace_configure(const struct trace *trace, bool memory)
{
	CUptiResult result = cupti.cuptiActivityRegisterTimestampCallback(timestamp);

	if (!result)
		result = cupti.cuptiActivityRegisterCallbacks(trace->lend, trace->take_back);
	return !result && memory ? cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMORY2) : result;
}

CUptiResult trace_switch_work(bool on, bool peers)
{
	static const CUpti_ActivityKind kinds[] = {
		CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
		CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};
	CUptiResult result = CUPTI_SUCCESS;

	for (size_t i = 0; !result && i < LENGTH(kinds); i++) {
		if (peers || kinds[i] != CUPTI_ACTIVITY_KIND_MEMCPY2)
			result = (on ? cupti.cuptiActivityEnable
				     : cupti.cuptiActivityDisable)(kinds[i]);
	}
	return result;
}

void trace_detach(struct trace *trace)
{
	cupti.cuptiUnsubscribe(trace->subscriber);
	cupti.cuptiFinalize();
	trace->subscriber = NULL;
}

bool trace_start(struct trace *trace, const char *path)
{
	return trace_open(trace, path) && trace_check(trace, trace_subscribe(trace)) &&
	       trace_check(trace, trace_configure(trace, true)) &&
	       trace_check(trace, trace_switch_work(true, true));
}

const char *trace_rival(void)
{
	const char *injected = getenv(CUDA_VARIABLE);

	return injected && *injected && !strstr(injected, PROBE_NAME) ? injected : NULL;
}
