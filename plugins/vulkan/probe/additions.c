/* Changes copies of the program's create infos, so that the layer can time and identify devices. */
#include "additions.h"

#include <string.h>

#define MOST_ADDED 2

static const char **copy_names(const char *const *names, uint32_t count)
{
	const char **copy = calloc(count + MOST_ADDED, sizeof(*copy));

	if (copy && count)
		memcpy(copy, names, count * sizeof(*copy));
	return copy;
}

/* Returns false if it was there already. */
static bool add_name(const char **names, uint32_t *count, const char *name)
{
	for (uint32_t i = 0; i < *count; i++) {
		if (strcmp(names[i], name) == 0)
			return false;
	}
	names[(*count)++] = name;
	return true;
}

void *additions_for_instance(VkInstanceCreateInfo *info)
{
	const char **names = copy_names(info->ppEnabledExtensionNames, info->enabledExtensionCount);

	if (!names)
		return NULL;
	for (size_t i = 0; i < LENGTH(inquiry_extensions); i++)
		add_name(names, &info->enabledExtensionCount, inquiry_extensions[i]);
	info->ppEnabledExtensionNames = names;
	return names;
}

static size_t size_of_link(VkStructureType type)
{
	switch (type) {
	case VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO:
		return sizeof(VkLayerDeviceCreateInfo);
	case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2:
		return sizeof(VkPhysicalDeviceFeatures2);
	case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES:
		return sizeof(VkPhysicalDeviceVulkan11Features);
	case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES:
		return sizeof(VkPhysicalDeviceVulkan12Features);
	case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES:
		return sizeof(VkPhysicalDeviceVulkan13Features);
	case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES:
		return sizeof(VkPhysicalDeviceHostQueryResetFeatures);
	default:
		return 0;
	}
}

/* Replaces the chain as far as `wanted` by copies, and returns the last. NULL if it cannot. */
static union chain_link *copy_chain_to(struct device_request *request, const void *wanted)
{
	const VkBaseInStructure *link = request->info.pNext;

	for (size_t i = 0; i < LENGTH(request->links) && size_of_link(link->sType); i++) {
		memcpy(&request->links[i], link, size_of_link(link->sType));
		if (i)
			request->links[i - 1].base.pNext = &request->links[i].base;
		if (link == wanted) {
			request->info.pNext = request->links;
			return &request->links[i];
		}
		link = link->pNext;
	}
	return NULL;
}

/* Two structures can hold the feature, and a chain may have only one of them. */
static bool enable_host_reset(struct device_request *request)
{
	const VkStructureType type = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES;
	const VkPhysicalDeviceHostQueryResetFeatures *alone = chain_find(request->info.pNext, type);
	const VkPhysicalDeviceVulkan12Features *among = chain_find(
		request->info.pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);

	if ((alone && alone->hostQueryReset) || (among && among->hostQueryReset))
		return true;
	if (!alone && !among) {
		request->links[0].host_reset = (VkPhysicalDeviceHostQueryResetFeatures){
			type, (void *)request->info.pNext, VK_TRUE};
		request->info.pNext = request->links;
		return true;
	}

	union chain_link *copy = copy_chain_to(request, among ? (const void *)among : alone);

	if (copy)
		*(among ? &copy->features12.hostQueryReset : &copy->host_reset.hostQueryReset) =
			VK_TRUE;
	return copy != NULL;
}

void additions_for_device(struct device_request *request, struct device *device)
{
	VkDeviceCreateInfo *info = &request->info;
	struct traits *traits = &device->traits;
	const char **names = copy_names(info->ppEnabledExtensionNames, info->enabledExtensionCount);

	traits->calibration = names && traits->calibration;
	traits->host_reset = names && traits->host_reset && enable_host_reset(request);
	if (!names)
		return;
	info->ppEnabledExtensionNames = request->extensions = names;
	device->hides_calibration =
		traits->calibration && add_name(names, &info->enabledExtensionCount,
						VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME);
	device->hides_reset =
		traits->host_reset && add_name(names, &info->enabledExtensionCount,
					       VK_EXT_HOST_QUERY_RESET_EXTENSION_NAME);
}
