/*
 * pacer SHAPE KERNELS LAUNCHES [ranges|rare|queues|slowly|sweeps]
 *
 * Launches each kernel LAUNCHES times on tests/models/paced.c, with durations of that shape, and
 * prints the true total of each kernel and range. Odd rounds may be put in a range, where they take
 * three times as long, or on a second queue. Or one in 20 may be in the range, or each
 * round may be followed by a sleep. With `sweeps`, the first kernel runs 1,200 times in a round.
 * The model's launches are over at once, and only with `ranges` does the run last as long as they
 * would have.
 */
#include "../../plugins/opencl/opencl.h"

#include <gpuprof/mark.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MAX_KERNELS 1000

static double duration_ns(const char *shape, long round, long rounds, size_t *items)
{
	const double normal = sqrt(-2 * log(1 - drand48())) * cos(2 * M_PI * drand48());

	*items = strcmp(shape, "sizes") == 0 && round % 100 == 99 ? 1 << 20 : 64;
	if (strcmp(shape, "long") == 0 || *items > 64)
		return 600000 + 10000 * normal;
	if (strcmp(shape, "skewed") == 0)
		return 3000 * exp(normal);
	if (strcmp(shape, "spikes") == 0)
		return drand48() < 0.03 ? 60000 : 5000 + 100 * normal;
	if (strcmp(shape, "loop") == 0)
		return round % 16 ? 2000 : 20000;
	if (strcmp(shape, "drift") == 0)
		return 2000 + 8000 * (double)round / (double)rounds;
	return 5000 + 500 * normal;
}

int main(int argc, char **argv)
{
	static cl_kernel kernels[MAX_KERNELS];
	static cl_ulong totals[MAX_KERNELS];
	const long count = strtol(argv[2], NULL, 10), rounds = strtol(argv[3], NULL, 10);
	const char *mode = argc > 4 ? argv[4] : "";
	const long repeats = strcmp(mode, "sweeps") == 0 ? 1199 : 0;
	cl_command_queue queues[2];
	cl_ulong marked_total = 0;
	char name[32];

	for (size_t i = 0; i < 2; i++)
		queues[i] = clCreateCommandQueue((cl_context)name, (cl_device_id)name, 0, NULL);
	for (long i = 0; i < count; i++) {
		snprintf(name, sizeof(name), "k%ld", i);
		kernels[i] = clCreateKernel(NULL, name, NULL);
	}
	for (long round = 0; round < rounds; round++) {
		const bool marked = strcmp(mode, "rare") == 0
					    ? round % 20 == 7
					    : round % 2 && strcmp(mode, "ranges") == 0;
		cl_command_queue queue = queues[round % 2 && strcmp(mode, "queues") == 0];

		if (marked)
			gpuprof_range_push("odd");
		for (long turn = -repeats; turn < count; turn++) {
			const long i = turn < 0 ? 0 : turn;
			size_t items = 0;
			const cl_ulong ns = (cl_ulong)duration_ns(argv[1], round, rounds, &items) *
					    (marked ? 3 : 1);

			clSetKernelArg(kernels[i], 0, sizeof(ns), &ns);
			clEnqueueNDRangeKernel(queue, kernels[i], 1, NULL, &items, NULL, 0, NULL,
					       NULL);
			totals[i] += ns;
			marked_total += marked ? ns : 0;
		}
		if (marked)
			gpuprof_range_pop();
		if (strcmp(mode, "slowly") == 0 || repeats)
			usleep(repeats ? 2000 : 100);
	}
	for (size_t i = 0; i < 2; i++)
		clFinish(queues[i]);
	for (long i = 0; i < count; i++) {
		printf("k%ld %llu\n", i, (unsigned long long)totals[i]);
		if (strcmp(mode, "ranges") == 0)
			usleep((useconds_t)(totals[i] / 1000));
	}
	printf("odd %llu\n", (unsigned long long)marked_total);
	return 0;
}
