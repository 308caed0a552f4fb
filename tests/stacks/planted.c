/* Launches and host work on known lines, which the tests find by their @marks. */
#include "../programs/rig.h"

#include <stdint.h>
#include <time.h>
#include <unistd.h>

#define ROUNDS 20

static const size_t one = 1;
static volatile double sum;

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void inlined(const struct rig *rig)
{
	OK(clEnqueueNDRangeKernel(rig->queue, rig->tick, 1, 0, &one, 0, 0, 0, 0)); /* @inlined */
}

static __attribute__((noinline)) void compute(void)
{
	/* clang-format off */
	for (int32_t i = 0; i < 4000000; i++) sum = sum + i; /* @computing */
	/* clang-format on */
}

/* Prints how long it computed and slept, in seconds. */
int main(void)
{
	const struct rig rig = rig_open(0);
	double computed = 0, slept = 0;
	int32_t word = 0;
	cl_uint devices;

	OK(clGetProgramInfo(rig.program, CL_PROGRAM_NUM_DEVICES, 4, &devices, 0)); /* @query */
	for (int32_t round = 0; round < ROUNDS; round++) {
		clEnqueueNDRangeKernel(rig.queue, rig.tick, 1, 0, &one, 0, 0, 0, 0); /* @plain */
		OK(clFinish(rig.queue)); /* @wait */
		computed -= seconds();
		compute(); /* @calls_compute */
		computed += seconds();
		inlined(&rig); /* @calls_inlined */
		OK(clFinish(rig.queue)); /* @second_wait */
		slept -= seconds();
		usleep(10000); /* @sleeping */
		slept += seconds();
		OK(clEnqueueReadBuffer(rig.queue, rig.buffer, 1, 0, 4, &word, 0, 0, 0)); /* @read */
	}
	printf("%f %f\n", computed, slept);
	return 0;
}
