/* Lists OpenCL's platforms and devices, and matches the user's choice. */
#include "inventory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

cl_uint list_platforms(const cl_icd_dispatch *cl, cl_platform_id platforms[MAX_PLATFORMS])
{
	cl_uint count = 0;

	if (cl->clGetPlatformIDs(MAX_PLATFORMS, platforms, &count) != CL_SUCCESS)
		return 0;
	return count < MAX_PLATFORMS ? count : MAX_PLATFORMS;
}

cl_uint list_devices(const cl_icd_dispatch *cl, cl_platform_id platform,
		     cl_device_id devices[MAX_DEVICES])
{
	cl_uint count = 0;

	if (cl->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, devices, &count) !=
	    CL_SUCCESS)
		return 0;
	return count < MAX_DEVICES ? count : MAX_DEVICES;
}

struct identity identify_platform(const cl_icd_dispatch *cl, cl_platform_id platform, cl_uint index)
{
	struct identity identity = {.index = index};

	cl->clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof(identity.name) - 1, identity.name,
			      NULL);
	cl->clGetPlatformInfo(platform, CL_PLATFORM_VENDOR, sizeof(identity.vendor) - 1,
			      identity.vendor, NULL);
	return identity;
}

struct identity identify_device(const cl_icd_dispatch *cl, cl_device_id device, cl_uint index)
{
	struct identity identity = {.index = index};

	cl->clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof(identity.name) - 1, identity.name, NULL);
	return identity;
}

bool choice_next(const char **list, char item[256])
{
	*list += strspn(*list, ", \t");

	size_t length = strcspn(*list, ",");
	const char *start = *list;

	*list += length;
	while (length && start[length - 1] == ' ')
		length--;
	snprintf(item, 256, "%.*s", (int)length, start);
	return length > 0;
}

bool is_chosen(const char *list, const struct identity *identity)
{
	char item[256];

	if (!list)
		return true;
	while (choice_next(&list, item)) {
		const bool numeric = !item[strspn(item, "0123456789")];

		if (numeric ? strtoull(item, NULL, 10) == identity->index
			    : strcasestr(identity->name, item) ||
				      strcasestr(identity->vendor, item))
			return true;
	}
	return false;
}
