/* Asks a physical device what it is, and how its commands can be timed. */
#include "backend.h"

#include "guest/macros.h"

#include <stdlib.h>
#include <string.h>

const char *const inquiry_extensions[2] = {
	VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME,
	VK_KHR_EXTERNAL_MEMORY_CAPABILITIES_EXTENSION_NAME,
};

struct inquiry inquiry_load(PFN_vkGetInstanceProcAddr find, VkInstance instance, uint32_t version)
{
#define FIND(name) (PFN_##name) find(instance, #name)
	return (struct inquiry){
		FIND(vkGetPhysicalDeviceProperties),
		FIND(vkGetPhysicalDeviceMemoryProperties),
		FIND(vkGetPhysicalDeviceQueueFamilyProperties),
		FIND(vkEnumerateDeviceExtensionProperties),
		version >= VK_API_VERSION_1_1 ? FIND(vkGetPhysicalDeviceProperties2)
					      : FIND(vkGetPhysicalDeviceProperties2KHR),
		FIND(vkGetPhysicalDeviceCalibrateableTimeDomainsEXT),
	};
#undef FIND
}

static bool has_both_clocks(const struct inquiry *inquiry, VkPhysicalDevice device)
{
	VkTimeDomainEXT domains[16];
	uint32_t count = LENGTH(domains), found = 0;

	if (!inquiry->time_domains || inquiry->time_domains(device, &count, domains) < 0)
		return false;
	for (uint32_t i = 0; i < count; i++)
		found += domains[i] == VK_TIME_DOMAIN_DEVICE_EXT ||
			 domains[i] == VK_TIME_DOMAIN_CLOCK_MONOTONIC_EXT;
	return found == 2;
}

static void read_extensions(struct traits *traits, const struct inquiry *inquiry,
			    VkPhysicalDevice device)
{
	uint32_t count = 0;
	VkExtensionProperties *all = inquiry->extensions(device, NULL, &count, NULL) >= 0 && count
					     ? calloc(count, sizeof(*all))
					     : NULL;

	if (!all || inquiry->extensions(device, NULL, &count, all) < 0)
		count = 0;
	for (uint32_t i = 0; i < count; i++) {
		const char *name = all[i].extensionName;

		if (strcmp(name, VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME) == 0)
			traits->calibration = has_both_clocks(inquiry, device);
		/* lavapipe's vkGetQueryPoolResults waits for the whole device, whatever its flags.
		 */
		if (strcmp(name, VK_EXT_HOST_QUERY_RESET_EXTENSION_NAME) == 0)
			traits->host_reset =
				traits->properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU;
	}
	free(all);
}

void traits_read(struct traits *traits, const struct inquiry *inquiry, VkPhysicalDevice device)
{
	VkPhysicalDeviceIDProperties id = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
	VkPhysicalDeviceProperties2 more = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &id};
	uint32_t count = 0;

	*traits = (struct traits){.family_count = MAX_FAMILIES};
	inquiry->properties(device, &traits->properties);
	inquiry->memory(device, &traits->memory);
	inquiry->families(device, &traits->family_count, traits->families);
	traits->validated = inquiry->extensions(device, "VK_LAYER_KHRONOS_validation", &count,
						NULL) == VK_SUCCESS &&
			    count;
	if (!inquiry->properties2)
		return;
	inquiry->properties2(device, &more);
	if (!uuid_to_key(id.deviceUUID, traits->uuid))
		traits->uuid[0] = 0;
	read_extensions(traits, inquiry, device);
}

enum readback traits_readback(const struct traits *traits, uint32_t family, bool overlapping)
{
	if (family >= traits->family_count || !traits->families[family].timestampValidBits)
		return READBACK_NONE;
	if (traits->host_reset && !overlapping)
		return READBACK_HOST;
	return traits->families[family].queueFlags & (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT)
		       ? READBACK_COPY
		       : READBACK_NONE;
}
