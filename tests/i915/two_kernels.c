/* Runs two kernels in turn, and scripts a load of its own for each: two_kernels LOAD_FILE. */
#include "../programs/rig.h"

#include <time.h>
#include <unistd.h>

#define ROUNDS 4
#define MARGIN_US 4000

static void script(const char *path, const char *load)
{
	FILE *file = fopen(path, "a");
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	OK(!file);
	fprintf(file, "%lld%09ld %s\n", (long long)now.tv_sec, now.tv_nsec, load);
	fclose(file);
}

int main(int argc, char **argv)
{
	const char *source = "#define SPIN for (int i = 0; i < 2000000; i++) *a = *a * 3 + 1;\n"
			     "kernel void dense(volatile global uint *a) { SPIN }\n"
			     "kernel void sparse(volatile global uint *a) { SPIN }\n";
	static const char *const kernels[][2] = {{"dense", "100 90 5 80 1300"},
						 {"sparse", "95 15 70 30 900"}};
	struct rig rig = rig_open_bare(rig_device(), 0);

	OK(argc != 2);
	rig.program = MADE(clCreateProgramWithSource(rig.context, 1, &source, NULL, &error));
	OK(clBuildProgram(rig.program, 1, &rig.device, NULL, NULL, NULL));
	for (int i = 0; i < 2 * ROUNDS; i++) {
		cl_kernel kernel = rig_kernel(&rig, kernels[i % 2][0]);

		script(argv[1], kernels[i % 2][1]);
		usleep(MARGIN_US);
		rig_launch(rig.queue, kernel, NULL, NULL);
		OK(clFinish(rig.queue));
		usleep(MARGIN_US);
		script(argv[1], "0 0 0 0 300");
		usleep(MARGIN_US);
		OK(clReleaseKernel(kernel));
	}
	return 0;
}
