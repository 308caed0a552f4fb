/* The extensions and the feature that the layer adds to what the program asks for. */
#ifndef PROBE_ADDITIONS_H
#define PROBE_ADDITIONS_H

#include "device.h"

union chain_link {
	VkBaseOutStructure base;
	VkLayerDeviceCreateInfo loader;
	VkPhysicalDeviceFeatures2 features;
	VkPhysicalDeviceVulkan11Features features11;
	VkPhysicalDeviceVulkan12Features features12;
	VkPhysicalDeviceVulkan13Features features13;
	VkPhysicalDeviceHostQueryResetFeatures host_reset;
};

struct device_request {
	VkDeviceCreateInfo info;
	const char **extensions; /* to be freed */
	union chain_link links[12]; /* copies, since the program's structures may be read-only */
};

#pragma GCC visibility push(hidden)

/* Returns what the caller must free once `info` has served. */
void *additions_for_instance(VkInstanceCreateInfo *info);
/* Takes out of the device's traits what cannot be enabled. */
void additions_for_device(struct device_request *request, struct device *device);

#pragma GCC visibility pop

#endif
