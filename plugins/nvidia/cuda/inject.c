/* The probe's life: the driver starts it from cuInit, and the process's end stops it. */
#include "guest/demangle.h"
#include "probe.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CUDA_12_0 19 /* as cuptiGetVersion counts */
#define LEFT_OUT "CUDA calls and kernels are not recorded: "

const struct gpuprof_recorder *recorder;
struct cupti cupti;
_Atomic bool tracing;

static pid_t traced_pid;
static void (*next_exit)(int status);

static void attach(void)
{
	recorder = gpuprof_recorder_attach();
}

bool probe_attach(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, attach);
	return recorder != NULL;
}

static bool find_cupti(struct cupti *functions)
{
	void *library = libraries_open_cupti(getenv(CUPTI_VARIABLE));
	const char *missing = NULL;
	uint32_t version = 0;

	if (!library) {
		recorder->warn(LEFT_OUT CUPTI_MISSING);
		return false;
	}
	CUPTI_FUNCTIONS(FIND_FUNCTION)
	if (missing || functions->cuptiGetVersion(&version) || version < CUDA_12_0) {
		recorder->warn(LEFT_OUT "this CUPTI is older than CUDA 12");
		return false;
	}
	return true;
}

static uint64_t CUPTIAPI timestamp(void)
{
	return (uint64_t)clock_ns();
}

static CUptiResult enable(CUpti_SubscriberHandle subscriber)
{
	static const CUpti_ActivityKind kinds[] = {
		CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
		CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET,
		CUPTI_ACTIVITY_KIND_MEMORY2};
	const char *api = recorder->option(BACKEND, "api");
	CUptiResult result = cupti.cuptiActivityRegisterTimestampCallback(timestamp);

	if (!result && !origins_start())
		result = CUPTI_ERROR_OUT_OF_MEMORY;
	if (!result)
		result = buffers_start();
	for (size_t i = 0; !result && i < LENGTH(kinds); i++)
		result = cupti.cuptiActivityEnable(kinds[i]);
	return result ? result : calls_enable(subscriber, api && strcasecmp(api, "all") == 0);
}

static void stop_in_child(void)
{
	tracing = false;
}

/* A child of vfork shares `tracing` with its parent. */
static bool is_traced(void)
{
	return tracing && getpid() == traced_pid;
}

static void finish(void)
{
	if (is_traced())
		buffers_finish();
}

__attribute__((destructor)) static void check(void)
{
	if (is_traced())
		buffers_check();
}

static void start(void)
{
	CUpti_SubscriberHandle subscriber = NULL;

	if (!probe_attach() || !find_cupti(&cupti))
		return;

	/* Now, since the thread that needs them must never wait for the dynamic linker's lock. */
	libraries_find_driver();
	demangle_start();

	CUptiResult result = cupti.cuptiSubscribe(&subscriber, calls_callback, NULL);

	if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
		recorder->warn(LEFT_OUT "another tool, or the program itself, holds CUPTI");
		return;
	}
	if (!result && (result = enable(subscriber)))
		cupti.cuptiUnsubscribe(subscriber);
	if (result) {
		recorder->warn(LEFT_OUT "CUPTI says %s", libraries_cupti_error(result));
		return;
	}
	traced_pid = getpid();
	tracing = true;
	if (pthread_atfork(NULL, NULL, stop_in_child) != 0 || atexit(finish) != 0)
		recorder->warn("the last CUDA work of a process may be missing: out of memory");
}

GPUPROF_EXPORT int InitializeInjection(void);

int InitializeInjection(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const int saved = errno;

	pthread_once(&once, start);
	errno = saved;
	return 1;
}

__attribute__((constructor)) static void on_load(void)
{
	const char *injected = getenv("CUDA_INJECTION64_PATH");

	next_exit = dlsym(RTLD_NEXT, "_exit");
	if (injected && !strstr(injected, "nvidia-cuda-probe") && probe_attach())
		recorder->warn(LEFT_OUT "another tool holds CUDA_INJECTION64_PATH (%s)", injected);
}

/* Python's forked workers end so, with no exit handlers. This is why the probe is preloaded. */
GPUPROF_EXPORT void _exit(int status) // NOLINT(bugprone-reserved-identifier,cert-dcl*)
{
	finish();
	check();
	if (next_exit)
		next_exit(status);
	for (;;)
		syscall(SYS_exit_group, status);
}

GPUPROF_EXPORT void _Exit(int status) // NOLINT(bugprone-reserved-identifier,cert-dcl*)
{
	_exit(status);
}
