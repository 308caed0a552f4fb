/* Gives the recorder a card's properties, as the CUDA driver tells them. */
#include "libraries.h"

#include <gpuprof/vocabulary.h>

#define HZ_PER_KHZ 1000

static const struct {
	const char *name;
	CUdevice_attribute attribute;
} plain[] = {
	{GPUPROF_DEVICE_CAPABILITY_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
	{GPUPROF_DEVICE_CAPABILITY_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
	{GPUPROF_DEVICE_UNITS, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
	{GPUPROF_DEVICE_CACHE, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE},
	{GPUPROF_DEVICE_WARP, CU_DEVICE_ATTRIBUTE_WARP_SIZE},
	{GPUPROF_DEVICE_BLOCK_THREADS, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK},
	{GPUPROF_DEVICE_BLOCK_SHARED, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK},
	{GPUPROF_DEVICE_RESERVED_SHARED, CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK},
	{GPUPROF_DEVICE_UNIT_THREADS, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR},
	{GPUPROF_DEVICE_UNIT_BLOCKS, CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR},
	{GPUPROF_DEVICE_UNIT_REGISTERS, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR},
	{GPUPROF_DEVICE_UNIT_SHARED, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR},
};

void properties_describe(const struct gpuprof_recorder *recorder, uint32_t device, int ordinal)
{
	uint64_t value = 0, bus_bits = 0;

	for (size_t i = 0; i < LENGTH(plain); i++) {
		if (libraries_card_attribute(ordinal, plain[i].attribute, &value))
			recorder->describe_device(device, plain[i].name, value);
	}
	if (libraries_card_memory(ordinal, &value))
		recorder->describe_device(device, GPUPROF_DEVICE_MEMORY, value);
	if (libraries_card_attribute(ordinal, CU_DEVICE_ATTRIBUTE_CLOCK_RATE, &value) && value)
		recorder->describe_device(device, GPUPROF_DEVICE_CLOCK, value * HZ_PER_KHZ);
	/* Data moves on both edges of the clock. */
	if (libraries_card_attribute(ordinal, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, &value) &&
	    libraries_card_attribute(ordinal, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH,
				     &bus_bits) &&
	    value && bus_bits)
		recorder->describe_device(device, GPUPROF_DEVICE_BANDWIDTH,
					  value * HZ_PER_KHZ * 2 * (bus_bits / 8));
}
