/* Describes an OpenCL device to the recorder. */
#include "device.h"

#include "guest/handles.h"
#include "probe.h"

#include <errno.h>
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

static struct device *describe(cl_device_id handle)
{
	cl_platform_id platform_handle = NULL;

	if (next.clGetDeviceInfo(handle, CL_DEVICE_PLATFORM, sizeof(cl_platform_id),
				 &platform_handle, NULL) != CL_SUCCESS)
		return NULL;

	struct device *device = calloc(1, sizeof(*device));
	const struct identity platform = platform_identity(platform_handle);

	if (!device)
		return NULL;
	device->handle = handle;
	device->platform = platform_handle;
	device->event_ns = event_cost(handle);
	device->identity = device_identity(platform_handle, handle);
	device->chosen = is_chosen(recorder->option(BACKEND, "platform"), &platform) &&
			 is_chosen(recorder->option(BACKEND, "device"), &device->identity);
	device->marks_buffers = strcmp(platform.name, "Portable Computing Language") == 0;
	device_make_key(device, platform.name);
	device->id = recorder->device(device->key, device->identity.name);
	device_describe_properties(device);
	if (!device->chosen)
		recorder->warn(
			"commands on %s (platform %u, device %u) are left out by the [opencl] "
			"settings",
			device->identity.name, platform.index, device->identity.index);
	return device;
}

static cl_device_id parent_of(cl_device_id device)
{
	cl_device_id parent = NULL;

	next.clGetDeviceInfo(device, CL_DEVICE_PARENT_DEVICE, sizeof(cl_device_id), &parent, NULL);
	return parent == device ? NULL : parent;
}

struct device *device_of(cl_device_id handle)
{
	for (cl_device_id parent = NULL; handle; handle = parent) {
		struct device *device = (struct device *)handles_get(&devices, handle);

		if (device)
			return device;
		if ((parent = parent_of(handle)))
			continue;
		/* Two threads may both get here. Their descriptions are equal, and both stay valid.
		 */
		device = describe(handle);
		handles_set(&devices, handle, (uintptr_t)device);
		return device;
	}
	return NULL;
}

static void describe_part(const struct device *parent, cl_device_id handle, const char *partition,
			  cl_uint index)
{
	const struct device *known = (const struct device *)handles_get(&devices, handle);
	struct device *part = calloc(1, sizeof(*part));

	if (!part)
		return;
	part->handle = handle;
	part->platform = parent->platform;
	part->event_ns = parent->event_ns;
	part->chosen = parent->chosen;
	part->marks_buffers = parent->marks_buffers;
	snprintf(part->identity.name, sizeof(part->identity.name), "%.230s, sub-device %u",
		 parent->identity.name, index);
	snprintf(part->key, sizeof(part->key), "%.500s/%.80s/%u", parent->key, partition, index);
	part->id = recorder->device(part->key, part->identity.name);
	device_describe_properties(part);
	if (known && known->id == part->id)
		free(part);
	else
		handles_set(&devices, handle, (uintptr_t)part);
}

/* The same partition of the same device gives the same parts, in any process. */
void device_divided(cl_device_id handle, const cl_ulong *partition, size_t length,
		    const cl_device_id *parts, cl_uint count)
{
	const int saved = errno;
	const struct device *parent = device_of(handle);
	char text[81] = "";

	for (size_t i = 0, at = 0; i < length && at < sizeof(text); i++)
		at += (size_t)snprintf(text + at, sizeof(text) - at, "%s%llx", i ? "." : "",
				       (unsigned long long)partition[i]);
	for (cl_uint i = 0; parent && i < count; i++)
		describe_part(parent, parts[i], text, i);
	errno = saved;
}
