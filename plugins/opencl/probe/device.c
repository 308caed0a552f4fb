/* Describes an OpenCL device to the recorder. */
#include "device.h"

#include "guest/handles.h"
#include "probe.h"

#include <stdio.h>
#include <string.h>

/* What an event costs the program, in ns; docs/budget.md has the source. */
#define GPU_EVENT_NS 8000
#define CPU_EVENT_NS 100

static struct handles devices;

static int64_t event_cost(cl_device_id device)
{
	const char *setting = recorder->option(BACKEND, "event_cost");
	cl_device_type type = 0;

	if (setting)
		return strtoll(setting, NULL, 10);
	next.clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof(type), &type, NULL);
	return type & CL_DEVICE_TYPE_CPU ? CPU_EVENT_NS : GPU_EVENT_NS;
}

static cl_device_id root_of(cl_device_id device)
{
	for (;;) {
		cl_device_id parent = NULL;

		if (next.clGetDeviceInfo(device, CL_DEVICE_PARENT_DEVICE, sizeof(cl_device_id),
					 &parent, NULL) != CL_SUCCESS ||
		    !parent || parent == device)
			return device;
		device = parent;
	}
}

static struct identity platform_identity(cl_platform_id platform)
{
	cl_platform_id platforms[MAX_PLATFORMS];
	const cl_uint count = list_platforms(&next, platforms);
	cl_uint index = 0;

	while (index < count && platforms[index] != platform)
		index++;
	return identify_platform(&next, platform, index);
}

static struct identity device_identity(cl_platform_id platform, cl_device_id device)
{
	cl_device_id all[MAX_DEVICES];
	const cl_uint count = list_devices(&next, platform, all);
	cl_uint index = 0;

	while (index < count && all[index] != device)
		index++;
	return identify_device(&next, device, index);
}

/* Processes may see a card under different indexes, so its UUID is the better key. */
static bool uuid_key(cl_device_id device, char key[2 * CL_UUID_SIZE_KHR + 1])
{
	static const cl_uchar none[CL_UUID_SIZE_KHR];
	cl_uchar uuid[CL_UUID_SIZE_KHR] = {0};

	if (next.clGetDeviceInfo(device, CL_DEVICE_UUID_KHR, sizeof(uuid), uuid, NULL) !=
		    CL_SUCCESS ||
	    memcmp(uuid, none, sizeof(uuid)) == 0)
		return false;
	for (size_t i = 0; i < sizeof(uuid); i++)
		snprintf(key + 2 * i, 3, "%02x", uuid[i]);
	return true;
}

static struct device *describe(cl_device_id handle)
{
	cl_platform_id platform_handle = NULL;
	char key[600];

	if (next.clGetDeviceInfo(handle, CL_DEVICE_PLATFORM, sizeof(cl_platform_id),
				 &platform_handle, NULL) != CL_SUCCESS)
		return NULL;

	struct device *device = calloc(1, sizeof(*device));
	const struct identity platform = platform_identity(platform_handle);

	if (!device)
		return NULL;
	device->handle = handle;
	device->event_ns = event_cost(handle);
	device->identity = device_identity(platform_handle, handle);
	device->chosen = is_chosen(recorder->option(BACKEND, "platform"), &platform) &&
			 is_chosen(recorder->option(BACKEND, "device"), &device->identity);
	if (!uuid_key(handle, key))
		snprintf(key, sizeof(key), "%s/%u/%s", platform.name, device->identity.index,
			 device->identity.name);
	device->id = recorder->device(key, device->identity.name);
	if (!device->chosen)
		recorder->warn(
			"commands on %s (platform %u, device %u) are left out by the [opencl] "
			"settings",
			device->identity.name, platform.index, device->identity.index);
	return device;
}

struct device *device_of(cl_device_id handle)
{
	if (!handle)
		return NULL;

	cl_device_id root = root_of(handle);
	struct device *device = (struct device *)handles_get(&devices, root);

	/* Two threads may both get here. Their descriptions are equal, and both stay valid. */
	if (!device) {
		device = describe(root);
		handles_set(&devices, root, (uintptr_t)device);
	}
	return device;
}
