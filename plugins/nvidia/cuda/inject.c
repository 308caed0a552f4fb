/* The probe's life: the driver starts it from cuInit, and the process's end stops it. */
#include "guest/demangle.h"
#include "probe.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LEFT_OUT "CUDA calls and kernels are not recorded: "

const struct gpuprof_recorder *recorder;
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

bool probe_is_forked(void)
{
	return traced_pid && getpid() != traced_pid;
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
	if (!is_traced())
		return;
	buffers_finish();
	attachment_finish();
}

__attribute__((destructor)) static void check(void)
{
	if (is_traced())
		buffers_check();
}

static void start(void)
{
	if (!probe_attach())
		return;

	/* Now, since the thread that needs them must never wait for the dynamic linker's lock. */
	libraries_find_driver();
	demangle_start();

	const char *cause = origins_start() ? attachment_start() : "out of memory";

	if (!cause && !buffers_start())
		cause = "it cannot start a thread";
	if (cause) {
		recorder->warn(LEFT_OUT "%s", cause);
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
	const char *injected = trace_rival();

	next_exit = dlsym(RTLD_NEXT, "_exit");
	if (injected && probe_attach())
		recorder->warn(LEFT_OUT "another tool holds " CUDA_VARIABLE " (%s)", injected);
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
