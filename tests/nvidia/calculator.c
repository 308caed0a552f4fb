/*
 * calculator MAJOR MINOR THREADS SHARED_KIB: asks the toolkit's own occupancy calculator, which
 * needs no card, about a multiprocessor of that size. It prints lines as `quality occupancy` does.
 */
#include <cuda_occupancy.h>
#include <stdio.h>
#include <stdlib.h>

#define EACH(name, ...) \
	for (const int *name = (const int[]){__VA_ARGS__, INT_MIN}; *name != INT_MIN; name++)

static void print(const cudaOccDeviceProp *card, int threads, int registers, int bytes,
		  int carveout)
{
	const cudaOccFuncAttributes kernel = {
		.maxThreadsPerBlock = 1024,
		.numRegs = registers,
		.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN,
		.maxDynamicSharedSizeBytes = card->sharedMemPerBlockOptin,
	};
	const cudaOccDeviceState state = {.carveoutConfig = carveout};
	cudaOccResult result;

	if (!cudaOccMaxActiveBlocksPerMultiprocessor(&result, card, &kernel, &state, threads,
						     (size_t)bytes) &&
	    result.activeBlocksPerMultiprocessor)
		printf("%d %d %d %d %d\n", threads, registers, bytes, carveout,
		       result.activeBlocksPerMultiprocessor);
}

int main(int argc, char **argv)
{
	if (argc != 5)
		return 2;

	const int major = (int)strtol(argv[1], NULL, 10);
	const size_t shared = strtoul(argv[4], NULL, 10) * 1024, reserved = major >= 8 ? 1024 : 0;
	const cudaOccDeviceProp card = {
		.computeMajor = major,
		.computeMinor = (int)strtol(argv[2], NULL, 10),
		.maxThreadsPerBlock = 1024,
		.maxThreadsPerMultiprocessor = (int)strtol(argv[3], NULL, 10),
		.regsPerBlock = 65536,
		.regsPerMultiprocessor = 65536,
		.warpSize = 32,
		.sharedMemPerBlock = 49152,
		.sharedMemPerMultiprocessor = shared,
		.numSms = 100,
		.sharedMemPerBlockOptin = shared - reserved,
		.reservedSharedMemPerBlock = reserved,
	};

	EACH(threads, 1, 32, 33, 64, 96, 160, 256, 384, 672, 1024)
	{
		EACH(bytes, 0, 1, 3072, 3073, 6272, 6273, 22300, 49152, 76800, 76801, 150000)
		{
			EACH(registers, 16, 32, 33, 40, 41, 64, 72, 96, 128, 168, 169, 255)
			print(&card, *threads, *registers, *bytes, -1);
			EACH(carveout, 0, 10, 25, 50, 80, 100)
			print(&card, *threads, 32, *bytes, *carveout);
		}
	}
	return 0;
}
