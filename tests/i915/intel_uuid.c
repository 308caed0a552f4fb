/* An OpenCL layer that gives every device the UUID that Intel's runtime gives a Tiger Lake GPU. */
#include "../../plugins/opencl/opencl.h"

#include <CL/cl_layer.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))

static const cl_icd_dispatch *below;

static cl_int CL_API_CALL get_device_info(cl_device_id device, cl_device_info what, size_t size,
					  void *value, size_t *needed)
{
	/* As intel/compute-runtime lays it out. */
	static const struct {
		uint16_t vendor, device, revision, domain;
		uint8_t bus, slot, function, reserved[4], subdevice;
	} uuid = {.vendor = 0x8086, .device = 0x9a49, .revision = 1, .slot = 2};

	if (what != CL_DEVICE_UUID_KHR || size != sizeof(uuid))
		return below->clGetDeviceInfo(device, what, size, value, needed);
	memcpy(value, &uuid, sizeof(uuid));
	return CL_SUCCESS;
}

EXPORT cl_int CL_API_CALL clGetLayerInfo(cl_layer_info what, size_t size, void *value,
					 size_t *needed)
{
	if (what != CL_LAYER_API_VERSION)
		return CL_INVALID_VALUE;
	if (value)
		*(cl_layer_api_version *)value = CL_LAYER_API_VERSION_100;
	if (needed)
		*needed = sizeof(cl_layer_api_version);
	return CL_SUCCESS;
}

EXPORT cl_int CL_API_CALL clInitLayer(cl_uint count, const cl_icd_dispatch *target,
				      cl_uint *own_count, const cl_icd_dispatch **own)
{
	static const cl_icd_dispatch table = {.clGetDeviceInfo = get_device_info};

	below = target;
	*own = &table;
	*own_count = sizeof(table) / sizeof(void *);
	return CL_SUCCESS;
}
