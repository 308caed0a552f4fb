/*
 * storm calls COUNT THREADS    clSetKernelArg, COUNT times on each thread
 * storm clocked COUNT THREADS  the same between two readings of the clock: the floor for a call
 * storm launches COUNT EVERY   a one-item kernel, with clFinish after every EVERY launches
 * storm events COUNT EVERY     the same, reading every event: the floor for timing all
 * storm turns COUNT EVERY      batches of both with gpuprof paused, in turn with recorded ones
 *
 * Prints the time of the loop alone, for each call or launch, and the device.
 */
#include "../tests/programs/rig.h"

#include <gpuprof/mark.h>
#include <pthread.h>
#include <time.h>

#define MAX_THREADS 64

struct caller {
	cl_kernel kernel;
	cl_mem buffer;
	size_t count;
};

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static uint64_t ticks(void)
{
#ifdef __x86_64__
	return __builtin_ia32_rdtsc();
#else
	return (uint64_t)now_ns();
#endif
}

static void *call_clocked(void *data)
{
	const struct caller *caller = data;
	volatile uint64_t times[1024][2];

	for (size_t i = 0; i < caller->count; i++) {
		times[i % 1024][0] = ticks();
		OK(clSetKernelArg(caller->kernel, 0, sizeof(cl_mem), &caller->buffer));
		times[i % 1024][1] = ticks();
	}
	(void)times;
	return NULL;
}

static void *call(void *data)
{
	const struct caller *caller = data;

	for (size_t i = 0; i < caller->count; i++)
		OK(clSetKernelArg(caller->kernel, 0, sizeof(cl_mem), &caller->buffer));
	return NULL;
}

/* Each thread has a context of its own, so that the runtime shares nothing between them. */
static double call_storm(size_t count, size_t thread_count, bool clocked)
{
	pthread_t threads[MAX_THREADS];
	struct caller callers[MAX_THREADS];

	for (size_t i = 0; i < thread_count; i++) {
		const struct rig rig = rig_open(0);

		callers[i] = (struct caller){rig.tick, rig.buffer, count};
	}

	const double start = now_ns();

	for (size_t i = 0; i < thread_count; i++)
		OK(pthread_create(&threads[i], NULL, clocked ? call_clocked : call, &callers[i]));
	for (size_t i = 0; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	return now_ns() - start;
}

static void read_events(const cl_event *events, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		for (cl_uint what = CL_PROFILING_COMMAND_QUEUED; what <= CL_PROFILING_COMMAND_END;
		     what++)
			rig_time(events[i], what);
		OK(clReleaseEvent(events[i]));
	}
}

/* Returns the time that it took. `events` may be NULL. */
static double launch_batch(const struct rig *rig, size_t count, cl_event *events)
{
	const double start = now_ns();

	for (size_t i = 0; i < count; i++)
		rig_launch(rig->queue, rig->tick, NULL, events ? &events[i] : NULL);
	OK(clFinish(rig->queue));
	read_events(events, events ? count : 0);
	return now_ns() - start;
}

static double launch_storm(size_t count, size_t every, bool with_events)
{
	const struct rig rig = rig_open(with_events ? CL_QUEUE_PROFILING_ENABLE : 0);
	cl_event *events = calloc(every, sizeof(cl_event));
	double elapsed = 0;

	OK(events ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY);
	launch_batch(&rig, 1, NULL);
	for (size_t done = 0; done < count; done += every)
		elapsed += launch_batch(&rig, count - done < every ? count - done : every,
					with_events ? events : NULL);
	free(events);
	return elapsed;
}

/* Processes differ in speed by more than gpuprof costs, and batches of one process far less. */
static double take_turns(size_t count, size_t every)
{
	const struct rig rig = rig_open(CL_QUEUE_PROFILING_ENABLE);
	cl_event *events = calloc(every, sizeof(cl_event));
	double paused = 0, own = 0, recorded = 0;

	OK(events ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY);
	launch_batch(&rig, 1, NULL);
	for (size_t done = 0; done < count; done += every) {
		gpuprof_pause();
		own += launch_batch(&rig, every, events);
		launch_batch(&rig, every / 10, NULL);
		paused += launch_batch(&rig, every, NULL);
		gpuprof_resume();
		recorded += launch_batch(&rig, every, NULL);
	}
	printf("recorded: %.3f of paused, %.3f of paused with own events\n", recorded / paused,
	       recorded / own);
	free(events);
	return recorded;
}

int main(int argc, char **argv)
{
	const size_t count = argc == 4 ? strtoul(argv[2], NULL, 10) : 0;
	const size_t number = argc == 4 ? strtoul(argv[3], NULL, 10) : 0;
	const char *kind = count && number ? argv[1] : "";
	double elapsed = 0;
	char name[256] = "";

	if ((strcmp(kind, "calls") == 0 || strcmp(kind, "clocked") == 0) && number <= MAX_THREADS) {
		elapsed = call_storm(count, number, kind[1] == 'l');
	} else if (strcmp(kind, "launches") == 0 || strcmp(kind, "events") == 0) {
		elapsed = launch_storm(count, number, kind[0] == 'e');
	} else if (strcmp(kind, "turns") == 0) {
		elapsed = take_turns(count, number);
	} else {
		fputs("usage: storm calls|clocked COUNT THREADS | storm launches|events|turns "
		      "COUNT "
		      "EVERY\n",
		      stderr);
		return 2;
	}
	OK(clGetDeviceInfo(rig_device(), CL_DEVICE_NAME, sizeof(name), name, NULL));
	printf("storm: %.2f ns on %s\n", elapsed / (double)count, name);
	return 0;
}
