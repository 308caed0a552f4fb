/*
 * Launches kernels on the stand-in through its runtime, as fast as it can. Its words are:
 *
 *   storm      launches `gemm` until the tool has turned the runtime's callbacks off
 *   few        500 launches of it
 *   burst      20,000
 *   slow       2,200 launches of it, 25 us apart
 *   new        one launch of `update`
 *   direct     one launch of `add`, past the runtime
 *   fail       a launch that the driver refuses
 *   threads    3,000 launches of `gemm` from each of three threads at once
 *   other      one launch of it through cudaLaunchKernelExC
 *   detached   pauses, and launches until the tool has detached CUPTI
 *   subscribe  takes CUPTI's callbacks, as the program's own profiler does
 *   look       prints whether the runtime's callbacks are on
 *   largest    prints the KiB of the largest buffer so far
 *
 * At the end it prints how often it called the runtime.
 */
#include "activity.h"
#include "standin.h"

#include <err.h>
#include <gpuprof/mark.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#define RUNTIME CUPTI_CB_DOMAIN_RUNTIME_API
#define DRIVER CUPTI_CB_DOMAIN_DRIVER_API
#define MOST_IN_A_STORM 1000000

struct form {
	CUpti_CallbackId runtime, driver; /* the first is 0 for a direct launch */
};

static const struct form plain = {CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000,
				  CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel};
static const struct form configured = {CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernelExC_v11060,
				       CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx};
static const struct form direct = {0, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel};
static _Atomic uint32_t correlation;
static _Atomic int64_t runtime_calls;

static void spin_until(int64_t ns)
{
	while (clock_now(CLOCK_MONOTONIC) < ns)
		continue;
}

/* The runtime is taken to look only once in a call whether anybody listens. */
static void launch(const char *name, struct form form, int result)
{
	const cuLaunchKernel_params parameters = {.f = (CUfunction)name};
	const bool heard = form.runtime && standin_is_enabled(RUNTIME, form.runtime);
	const int64_t now_ns = clock_now(CLOCK_MONOTONIC);
	CUpti_CallbackData data = {.callbackSite = CUPTI_API_ENTER,
				   .correlationId = ++correlation,
				   .functionParams =
					   form.driver == plain.driver ? &parameters : NULL,
				   .symbolName = name,
				   .functionReturnValue = &result};

	runtime_calls += form.runtime != 0;
	if (heard)
		standin_notify(RUNTIME, form.runtime, &data);
	spin_until(now_ns + 1000);

	const bool was_attached = standin_is_attached();

	standin_notify(DRIVER, form.driver, &data);
	if (!result)
		standin_kernel(
			&(CUpti_ActivityKernel9){.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
						 .start = (uint64_t)now_ns,
						 .end = (uint64_t)now_ns + 1,
						 .correlationId = data.correlationId},
			name);
	data.callbackSite = CUPTI_API_EXIT;
	standin_notify(DRIVER, form.driver, &data);
	if (was_attached && !standin_is_attached())
		errx(1, "CUPTI was detached inside a call of the runtime");
	if (heard)
		standin_notify(RUNTIME, form.runtime, &data);
}

static void launch_many(int count, int64_t apart_ns)
{
	for (int i = 0; i < count; i++) {
		const int64_t until_ns = clock_now(CLOCK_MONOTONIC) + apart_ns;

		launch("gemm", plain, 0);
		spin_until(until_ns);
	}
}

static void *launch_share(void *context)
{
	launch_many(3000, 0);
	return NULL;
}

static void launch_together(void)
{
	pthread_t threads[2];

	for (size_t i = 0; i < 2; i++) {
		if (pthread_create(&threads[i], NULL, launch_share, NULL))
			errx(1, "no thread");
	}
	launch_share(NULL);
	for (size_t i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
}

static void launch_until_detached(void)
{
	gpuprof_pause();
	while (!standin_detachments())
		launch_many(1, 0);
}

static void CUPTIAPI ignore(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id,
			    const void *data)
{
}

static void perform(const char *word)
{
	if (strcmp(word, "storm") == 0)
		while (standin_is_enabled(RUNTIME, plain.runtime) &&
		       runtime_calls < MOST_IN_A_STORM)
			launch_many(100, 0);
	else if (strcmp(word, "few") == 0)
		launch_many(500, 0);
	else if (strcmp(word, "burst") == 0)
		launch_many(20000, 0);
	else if (strcmp(word, "slow") == 0)
		launch_many(2200, 25000);
	else if (strcmp(word, "new") == 0)
		launch("update", plain, 0);
	else if (strcmp(word, "direct") == 0)
		launch("add", direct, 0);
	else if (strcmp(word, "fail") == 0)
		launch("gemm", plain, CUDA_ERROR_INVALID_VALUE);
	else if (strcmp(word, "other") == 0)
		launch("gemm", configured, 0);
	else if (strcmp(word, "threads") == 0)
		launch_together();
	else if (strcmp(word, "detached") == 0)
		launch_until_detached();
	else if (strcmp(word, "subscribe") == 0)
		cuptiSubscribe(&(CUpti_SubscriberHandle){0}, ignore, NULL);
	else if (strcmp(word, "look") == 0)
		printf("%s ", standin_is_enabled(RUNTIME, plain.runtime) ? "on" : "off");
	else if (strcmp(word, "largest") == 0)
		printf("%zu ", (standin_largest_buffer() + 1023) >> 10);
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
