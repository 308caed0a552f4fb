/* Gives the recorder what OpenCL tells of a device's size and limits. */
#include "device.h"
#include "guest/macros.h"
#include "probe.h"

#include <gpuprof/vocabulary.h>

/* Of cl_nv_device_attribute_query. Other devices refuse them. */
#define CAPABILITY_MAJOR 0x4000
#define CAPABILITY_MINOR 0x4001
#define WARP_SIZE 0x4003

static const struct {
	const char *name;
	cl_device_info query;
	uint32_t scale;
} properties[] = {
	{GPUPROF_DEVICE_UNITS, CL_DEVICE_MAX_COMPUTE_UNITS, 1},
	{GPUPROF_DEVICE_CLOCK, CL_DEVICE_MAX_CLOCK_FREQUENCY, 1000000},
	{GPUPROF_DEVICE_MEMORY, CL_DEVICE_GLOBAL_MEM_SIZE, 1},
	{GPUPROF_DEVICE_BLOCK_THREADS, CL_DEVICE_MAX_WORK_GROUP_SIZE, 1},
	{GPUPROF_DEVICE_BLOCK_SHARED, CL_DEVICE_LOCAL_MEM_SIZE, 1},
	{GPUPROF_DEVICE_CAPABILITY_MAJOR, CAPABILITY_MAJOR, 1},
	{GPUPROF_DEVICE_CAPABILITY_MINOR, CAPABILITY_MINOR, 1},
	{GPUPROF_DEVICE_WARP, WARP_SIZE, 1},
};

void device_describe_properties(const struct device *device)
{
	for (size_t i = 0; i < LENGTH(properties); i++) {
		/* An answer has 4 or 8 bytes, and captures are little-endian only. */
		uint64_t value = 0;

		if (next.clGetDeviceInfo(device->handle, properties[i].query, sizeof(value), &value,
					 NULL) == CL_SUCCESS &&
		    (value || properties[i].query == CAPABILITY_MINOR))
			recorder->describe_device(device->id, properties[i].name,
						  value * properties[i].scale);
	}
}
