/* Theoretical occupancy, for compute capability 5.0 and later. */
#include "occupancy.h"

#include "guest/macros.h"
#include "host/tables.h"

#include <gpuprof/vocabulary.h>

#define KIB UINT64_C(1024)
#define OLDEST_CAPABILITY 50
/* A warp gets its registers in lots of this many. */
#define REGISTER_LOT 256
/* No real property comes near this, and products of a few cannot overflow. */
#define LARGEST_PROPERTY (1U << 24)

static uint64_t property(const struct gpuprof_device *device, const char *name, uint64_t absent)
{
	const uint64_t value = device_property(device, name, absent);

	return value <= LARGEST_PROPERTY ? value : absent;
}

uint32_t capability_of(const struct gpuprof_device *device)
{
	return (uint32_t)(10 * property(device, GPUPROF_DEVICE_CAPABILITY_MAJOR, 0) +
			  property(device, GPUPROF_DEVICE_CAPABILITY_MINOR, 0));
}

static uint64_t round_up(uint64_t value, uint64_t lot)
{
	return (value + lot - 1) / lot * lot;
}

/* For the traces of other tools, which do not give it. */
static uint64_t usual_blocks(uint32_t capability)
{
	if (capability == 75 || (capability > 80 && capability < 89))
		return 16;
	return capability == 89 || capability == 101 || capability >= 110 ? 24 : 32;
}

/* Each of a unit's schedulers has its own part of the registers, and a warp stays in one part. */
static uint64_t warps_by_registers(uint64_t unit_registers, uint32_t capability, uint32_t registers)
{
	const uint64_t parts = capability == 60 ? 2 : 4;

	if (!registers)
		return UINT32_MAX;
	return unit_registers / parts / round_up((uint64_t)registers * WARP_THREADS, REGISTER_LOT) *
	       parts;
}

/* Since Volta, shared memory is a part of the L1 cache, and comes in a few sizes. */
static uint64_t carved_bytes(uint64_t unit_bytes, uint32_t capability, uint64_t wanted)
{
	static const uint64_t sizes_kib[] = {8, 16, 32, 64, 100, 132, 164, 196};

	for (size_t i = 0; i < LENGTH(sizes_kib); i++) {
		if (sizes_kib[i] * KIB >= wanted && (capability != 75 || sizes_kib[i] >= 32))
			return MIN(sizes_kib[i] * KIB, unit_bytes);
	}
	return unit_bytes;
}

static uint64_t blocks_by_shared(const struct gpuprof_device *device, uint64_t unit_bytes,
				 const struct block_needs *needs)
{
	const uint32_t capability = capability_of(device);
	const uint64_t reserved =
		property(device, GPUPROF_DEVICE_RESERVED_SHARED, capability >= 80 ? KIB : 0);
	const uint64_t bytes =
		round_up(needs->shared_bytes + reserved, capability >= 80 ? 128 : 256);

	if (!bytes)
		return UINT32_MAX;
	if (needs->carveout < 100 && capability >= 70)
		unit_bytes = carved_bytes(unit_bytes, capability,
					  MAX(unit_bytes * needs->carveout / 100, bytes));
	return unit_bytes / bytes;
}

struct occupancy occupancy_of(const struct gpuprof_device *device, const struct block_needs *needs)
{
	const uint32_t capability = capability_of(device);
	const uint64_t unit_registers = property(device, GPUPROF_DEVICE_UNIT_REGISTERS, 0);
	const uint64_t unit_bytes = property(device, GPUPROF_DEVICE_UNIT_SHARED, 0);
	struct occupancy result = {
		.units = (uint32_t)property(device, GPUPROF_DEVICE_UNITS, 0),
		.unit_threads = (uint32_t)property(device, GPUPROF_DEVICE_UNIT_THREADS, 0),
	};

	if (capability < OLDEST_CAPABILITY || !unit_registers || !unit_bytes || !result.units ||
	    !needs->threads || needs->threads == UNKNOWN || needs->registers == UNKNOWN ||
	    needs->shared_bytes == UNKNOWN)
		return result;

	const uint64_t threads = round_up(needs->threads, WARP_THREADS);
	const uint64_t blocks[LIMITS] = {
		[LIMIT_WARPS] = result.unit_threads / threads,
		[LIMIT_BLOCKS] =
			property(device, GPUPROF_DEVICE_UNIT_BLOCKS, usual_blocks(capability)),
		[LIMIT_REGISTERS] =
			warps_by_registers(unit_registers, capability, needs->registers) /
			(threads / WARP_THREADS),
		[LIMIT_SHARED] = blocks_by_shared(device, unit_bytes, needs),
	};

	for (enum limit limit = 0; limit < LIMITS; limit++) {
		if (blocks[limit] < blocks[result.limit])
			result.limit = limit;
	}
	result.blocks = (uint32_t)blocks[result.limit];
	result.share = result.blocks ? (double)(result.blocks * threads) / result.unit_threads : 0;
	return result;
}
