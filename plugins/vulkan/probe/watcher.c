/* The thread that sweeps while the program makes no call, and what happens at a fork or an exit. */
#include "collect.h"
#include "guest/threads.h"

#define PERIOD_NS (100 * NS_PER_MS)

/* Under devices_lock. */
static bool running, stopped;

bool lock_patiently(pthread_mutex_t *lock)
{
	const struct timespec end = clock_timespec(clock_read(CLOCK_REALTIME) + NS_PER_S);

	return pthread_mutex_timedlock(lock, &end) == 0;
}

static void sweep_all(void)
{
	for (struct device *device = devices; device; device = device->older)
		collect_and_watch(device);
}

/* It ends with the last device. */
static void *watch(void *context)
{
	for (bool goes_on = true; goes_on;) {
		clock_sleep(PERIOD_NS);
		pthread_mutex_lock(&devices_lock);
		goes_on = running = devices && !stopped;
		if (goes_on)
			sweep_all();
		pthread_mutex_unlock(&devices_lock);
	}
	return NULL;
}

/* A child cannot use its parent's devices, and must not write their commands a second time. */
static void after_fork(void)
{
	devices_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	devices = NULL;
	running = false;
	handles_after_fork();
}

/* Before the exit handlers that the driver has registered. It does not wait for the device. */
static void stop(void)
{
	fork_catch_up();
	if (!lock_patiently(&devices_lock))
		return;
	if (!stopped)
		sweep_all();
	stopped = true;
	pthread_mutex_unlock(&devices_lock);
}

/* After the program's own exit handlers, which may still wait for commands. */
__attribute__((destructor)) static void write_unfinished(void)
{
	fork_catch_up();
	if (!lock_patiently(&devices_lock))
		return;
	for (struct device *device = devices; device; device = device->older)
		collect_unfinished(device);
	pthread_mutex_unlock(&devices_lock);
}

void watcher_start(void)
{
	static bool watches_forks;

	if (!watches_forks)
		watches_forks = fork_watch(after_fork);
	/* Again for a first device, since the loader may have loaded the driver anew. */
	if (!devices->older)
		atexit(stop);
	if (!running)
		running = thread_start_quiet("gpuprof-vulkan", watch, NULL);
}
