/* What the plugin and its probe share: names, and what a device has to offer for timing. */
#ifndef VULKAN_BACKEND_H
#define VULKAN_BACKEND_H

#define VK_NO_PROTOTYPES

#include "guest/uuid.h"

#include <vulkan/vulkan_core.h>

#define BACKEND "vulkan"
#define PROBE_FILE "vulkan-probe.so"
/* The loader looks in vulkan/implicit_layer.d below each folder of this variable. */
#define LAYER_VARIABLE "XDG_CONFIG_DIRS"
#define LAYER_VARIABLE_DEFAULT "/etc/xdg"
#define LAYER_FOLDER "vulkan-layer"
#define LAYER_MANIFEST LAYER_FOLDER "/vulkan/implicit_layer.d/layer.json"

#define MAX_FAMILIES 32

/* The functions of an instance that tell about its devices. The last two may be NULL. */
struct inquiry {
	PFN_vkGetPhysicalDeviceProperties properties;
	PFN_vkGetPhysicalDeviceMemoryProperties memory;
	PFN_vkGetPhysicalDeviceQueueFamilyProperties families;
	PFN_vkEnumerateDeviceExtensionProperties extensions;
	PFN_vkGetPhysicalDeviceProperties2 properties2;
	PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT time_domains;
};

struct traits {
	VkPhysicalDeviceProperties properties;
	VkPhysicalDeviceMemoryProperties memory;
	VkQueueFamilyProperties families[MAX_FAMILIES];
	uint32_t family_count;
	char uuid[UUID_KEY_SIZE]; /* empty if it has none */
	bool host_reset; /* the host can reset queries, and read them without waiting */
	bool validated; /* Khronos's validation layer is enabled */
	bool calibration; /* it can read its clock together with CLOCK_MONOTONIC */
};

/* How the timestamps of a command buffer reach the host. */
enum readback {
	READBACK_NONE,
	READBACK_HOST, /* the host resets and reads the queries */
	READBACK_COPY, /* the buffer resets them, and copies them to mapped memory */
};

/* An instance below Vulkan 1.1 needs these extensions for the inquiry. */
extern const char *const inquiry_extensions[2];

struct inquiry inquiry_load(PFN_vkGetInstanceProcAddr find, VkInstance instance, uint32_t version);
void traits_read(struct traits *traits, const struct inquiry *inquiry, VkPhysicalDevice device);
/* `overlapping` if the buffer may be submitted again before it has finished. */
enum readback traits_readback(const struct traits *traits, uint32_t family, bool overlapping);

#endif
