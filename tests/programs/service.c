/*
 * service STEPS MS [RANGE]
 *
 * A light program that goes on for long. Each step is a range with an upload, four launches of tick
 * and one of tock, and then a rest of MS. After STEPS steps it prints "ready", and does as many
 * again for each line of its input. With 0 steps it starts one every MS, however busy the machine
 * is, until its input ends. At last it prints the number of steps.
 */
#include "guest/clock.h"
#include "rig.h"

#include <gpuprof/mark.h>
#include <poll.h>
#include <stdbool.h>
#include <unistd.h>

static void step(const struct rig *rig, cl_kernel tock, const char *name)
{
	static char data[1024];

	gpuprof_range_push(name);
	OK(clEnqueueWriteBuffer(rig->queue, rig->buffer, CL_FALSE, 0, sizeof(data), data, 0, NULL,
				NULL));
	for (int i = 0; i < 4; i++)
		rig_launch(rig->queue, rig->tick, NULL, NULL);
	rig_launch(rig->queue, tock, NULL, NULL);
	OK(clFinish(rig->queue));
	gpuprof_range_pop();
}

static void sleep_until(int64_t ns)
{
	const struct timespec time = clock_timespec(ns);

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

static bool has_input(void)
{
	return poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, 0) > 0;
}

int main(int argc, char **argv)
{
	const long steps = strtol(argv[1], NULL, 10), rest_ms = strtol(argv[2], NULL, 10);
	const struct rig rig = rig_open(0);
	cl_kernel tock = rig_kernel(&rig, "tock");
	int64_t due_ns = clock_ns();
	char line[64];
	long done = 0;

	gpuprof_range_push("serving");
	do {
		for (long i = 0; steps ? i < steps : !has_input(); i++, done++) {
			step(&rig, tock, argc > 3 ? argv[3] : "step");
			due_ns = (steps ? clock_ns() : due_ns) + rest_ms * NS_PER_MS;
			sleep_until(due_ns);
		}
		puts("ready");
		fflush(stdout);
	} while (fgets(line, sizeof(line), stdin));
	gpuprof_range_pop();
	printf("%ld\n", done);
	return 0;
}
