/* How many blocks of a kernel a multiprocessor holds at once, and why it holds no more. */
#ifndef NVIDIA_KERNELS_OCCUPANCY_H
#define NVIDIA_KERNELS_OCCUPANCY_H

#include <gpuprof/record.h>

#define WARP_THREADS 32U
#define UNKNOWN UINT32_MAX

/* What a block needs. It is a key of maps. A member that the launch does not give is UNKNOWN. */
struct block_needs {
	uint32_t threads, registers, shared_bytes, carveout;
};

enum limit {
	LIMIT_WARPS,
	LIMIT_BLOCKS,
	LIMIT_REGISTERS,
	LIMIT_SHARED,
	LIMITS,
};

struct occupancy {
	uint32_t blocks; /* on one unit; 0 if the launch or the device does not tell enough */
	uint32_t units, unit_threads;
	enum limit limit; /* of equal ones, the first */
	double share; /* of a unit's warps */
};

struct occupancy occupancy_of(const struct gpuprof_device *device, const struct block_needs *needs);
/* As in 86 for 8.6; 0 if it is not known. */
uint32_t capability_of(const struct gpuprof_device *device);

#endif
