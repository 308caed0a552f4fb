/*
 * Preloaded in front of a loader, it makes a runtime answer as AMD's does. Devices have no UUID,
 * and sit on the PCI bus AMD_BUS. START and END are AMD_SUSPENDED_S seconds ahead of QUEUED and
 * SUBMIT.
 */
#include "../../plugins/opencl/opencl.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))
#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static cl_ulong setting(const char *name)
{
	const char *text = getenv(name);

	return text ? strtoull(text, NULL, 0) : 0;
}

EXPORT cl_int clGetDeviceInfo(cl_device_id device, cl_device_info param_name,
			      size_t param_value_size, void *param_value,
			      size_t *param_value_size_ret)
{
	if (param_name == CL_DEVICE_UUID_KHR || param_name == CL_DEVICE_PCI_BUS_INFO_KHR)
		return CL_INVALID_VALUE;
	if (param_name != CL_DEVICE_TOPOLOGY_AMD)
		return NEXT(clGetDeviceInfo)(device, param_name, param_value_size, param_value,
					     param_value_size_ret);

	/* The type, which is 1 for PCIe, and in the last three bytes the bus, device and function.
	 */
	const cl_uchar topology[24] = {[0] = 1, [21] = (cl_uchar)setting("AMD_BUS")};

	if (param_value_size < sizeof(topology))
		return CL_INVALID_VALUE;
	memcpy(param_value, topology, sizeof(topology));
	return CL_SUCCESS;
}

EXPORT cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info param_name,
				      size_t param_value_size, void *param_value,
				      size_t *param_value_size_ret)
{
	const cl_int error = NEXT(clGetEventProfilingInfo)(event, param_name, param_value_size,
							   param_value, param_value_size_ret);

	if (!error && param_value && param_name >= CL_PROFILING_COMMAND_START)
		*(cl_ulong *)param_value += setting("AMD_SUSPENDED_S") * 1000000000;
	return error;
}
