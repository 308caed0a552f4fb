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

static bool find_functions(struct trace *trace, const char *path, struct cupti *functions)
{
	const char *missing = NULL, *cause = NULL;
	void *library = libraries_open_cupti(path, &cause);

	if (!library)
		return fail(trace, cause, "");
	CUPTI_FUNCTIONS(FIND_FUNCTION)
	if (missing || functions->cuptiGetVersion(&trace->version) ||
	    trace->version < OLDEST_VERSION)
		return fail(trace, "this CUPTI is older than CUDA 12", "");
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
	if (trace->subscriber)
		cupti.cuptiUnsubscribe(trace->subscriber);
	if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
		return fail(trace, "another tool, or the program itself, holds CUPTI", "");
	return fail(trace, "CUPTI says ", libraries_cupti_error(result));
}

bool trace_start(struct trace *trace, const char *path)
{
	static const CUpti_ActivityKind kinds[] = {
		CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
		CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET,
		CUPTI_ACTIVITY_KIND_MEMORY2};
	CUpti_SubscriberHandle subscriber = NULL;

	if (!find_functions(trace, path, &cupti))
		return false;

	CUptiResult result = cupti.cuptiSubscribe(&subscriber, trace->on_call, NULL);

	trace->subscriber = result ? NULL : subscriber;
	if (!result)
		result = cupti.cuptiActivityRegisterTimestampCallback(timestamp);
	if (!result)
		result = cupti.cuptiActivityRegisterCallbacks(trace->lend, trace->take_back);
	for (size_t i = 0; !result && i < LENGTH(kinds); i++)
		result = cupti.cuptiActivityEnable(kinds[i]);
	return trace_check(trace, result);
}

const char *trace_rival(void)
{
	const char *injected = getenv(CUDA_VARIABLE);

	return injected && *injected && !strstr(injected, PROBE_NAME) ? injected : NULL;
}
