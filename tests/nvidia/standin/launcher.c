/*
 * Launches kernels on the stand-in through its runtime, as fast as it can. Its words are:
 *
 *   storm      launches `gemm` until the tool has turned the runtime's callbacks off
 *   burst      20,000 launches of it
 *   slow       2,200 launches of it, 25 us apart
 *   new        one launch of `update`
 *   direct     one launch of `add`, past the runtime
 *   fail       a launch that the driver refuses
 *   thread     one launch of `gemm`, from another thread
 *   subscribe  takes CUPTI's callbacks, as the program's own profiler does
 *   look       prints whether the runtime's callbacks are on
 *
 * At the end it prints how often it called the runtime.
 */
#include "activity.h"
#include "standin.h"

#include <err.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#define RUNTIME CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000
#define DRIVER CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel
#define MOST_IN_A_STORM 1000000

static uint32_t correlation;
static int64_t runtime_calls;

/* As the real runtime, it looks only once in a call whether anybody listens. */
static void launch(const char *name, bool direct, int result)
{
	const cuLaunchKernel_params parameters = {.f = (CUfunction)name};
	const bool heard = !direct && standin_is_enabled(RUNTIME);
	const uint64_t now_ns = (uint64_t)clock_now(CLOCK_MONOTONIC);
	CUpti_CallbackData data = {.callbackSite = CUPTI_API_ENTER,
				   .correlationId = ++correlation,
				   .functionParams = &parameters,
				   .symbolName = name,
				   .functionReturnValue = &result};

	runtime_calls += !direct;
	if (heard)
		standin_notify(RUNTIME, &data);
	standin_notify(DRIVER, &data);
	if (!result)
		standin_kernel(
			&(CUpti_ActivityKernel9){.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
						 .start = now_ns,
						 .end = now_ns + 1,
						 .correlationId = correlation},
			name);
	data.callbackSite = CUPTI_API_EXIT;
	standin_notify(DRIVER, &data);
	if (heard)
		standin_notify(RUNTIME, &data);
}

static void *launch_gemm(void *context)
{
	launch("gemm", false, 0);
	return NULL;
}

static void launch_many(int count, int64_t apart_ns)
{
	for (int i = 0; i < count; i++) {
		const int64_t until_ns = clock_now(CLOCK_MONOTONIC) + apart_ns;

		launch_gemm(NULL);
		while (clock_now(CLOCK_MONOTONIC) < until_ns)
			continue;
	}
}

static void CUPTIAPI ignore(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id,
			    const void *data)
{
}

static void perform(const char *word)
{
	pthread_t thread;

	if (strcmp(word, "storm") == 0)
		while (standin_is_enabled(RUNTIME) && runtime_calls < MOST_IN_A_STORM)
			launch_many(100, 0);
	else if (strcmp(word, "burst") == 0)
		launch_many(20000, 0);
	else if (strcmp(word, "slow") == 0)
		launch_many(2200, 25000);
	else if (strcmp(word, "new") == 0)
		launch("update", false, 0);
	else if (strcmp(word, "direct") == 0)
		launch("add", true, 0);
	else if (strcmp(word, "fail") == 0)
		launch("gemm", false, CUDA_ERROR_INVALID_VALUE);
	else if (strcmp(word, "thread") == 0 && !pthread_create(&thread, NULL, launch_gemm, NULL))
		pthread_join(thread, NULL);
	else if (strcmp(word, "subscribe") == 0)
		cuptiSubscribe(&(CUpti_SubscriberHandle){0}, ignore, NULL);
	else if (strcmp(word, "look") == 0)
		printf("%s ", standin_is_enabled(RUNTIME) ? "on" : "off");
	else
		errx(2, "unknown word %s", word);
}

int main(int argc, char **argv)
{
	standin_inject();
	for (int i = 1; i < argc; i++)
		perform(argv[i]);
	printf("%" PRId64 "\n", runtime_calls);
	return 0;
}
