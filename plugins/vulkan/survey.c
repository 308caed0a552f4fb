/* Asks the system's loader for its devices, and tries whether it takes the layer. */
#include "survey.h"

#include "backend.h"
#include "guest/macros.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#define SYSTEM_LOADER "libvulkan.so.1"
#define INSTALL_HINT "install your card's Vulkan driver, or mesa-vulkan-drivers"
#define MAX_DEVICES 64

struct system {
	struct inquiry inquiry;
	VkPhysicalDevice devices[MAX_DEVICES];
	uint32_t count;
};

/* The instance lasts until the process ends. Returns 0, -ENOENT without a loader, or -ENODEV. */
static int open_system(struct system *system)
{
	void *loader = dlopen(SYSTEM_LOADER, RTLD_NOW);
	const PFN_vkGetInstanceProcAddr find =
		loader ? (PFN_vkGetInstanceProcAddr)dlsym(loader, "vkGetInstanceProcAddr") : NULL;
	const VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
					   .enabledExtensionCount = LENGTH(inquiry_extensions),
					   .ppEnabledExtensionNames = inquiry_extensions};
	VkInstance instance = NULL;

	if (!find)
		return -ENOENT;
	if (((PFN_vkCreateInstance)find(NULL, "vkCreateInstance"))(&info, NULL, &instance) < 0)
		return -ENODEV;
	system->inquiry = inquiry_load(find, instance, VK_API_VERSION_1_0);
	system->count = MAX_DEVICES;

	const VkResult result = ((PFN_vkEnumeratePhysicalDevices)find(
		instance, "vkEnumeratePhysicalDevices"))(instance, &system->count, system->devices);

	return result < 0 || !system->count ? -ENODEV : 0;
}

int survey_devices(const struct gpuprof_host *host, const struct gpuprof_survey *survey)
{
	struct system system;
	struct traits traits;
	char selector[24], details[128];

	if (open_system(&system) != 0)
		return 0;
	for (uint32_t i = 0; i < system.count; i++) {
		traits_read(&traits, &system.inquiry, system.devices[i]);
		snprintf(selector, sizeof(selector), "device %u", i);
		snprintf(details, sizeof(details), "Vulkan %u.%u%s%s",
			 VK_API_VERSION_MAJOR(traits.properties.apiVersion),
			 VK_API_VERSION_MINOR(traits.properties.apiVersion),
			 *traits.uuid ? ", UUID " : "", traits.uuid);
		survey->device(survey, selector, traits.properties.deviceName, details);
	}
	return 0;
}

static void judge_device(const struct gpuprof_survey *survey, const struct traits *traits)
{
	const char *name = traits->properties.deviceName;
	uint32_t timed = 0;

	for (uint32_t family = 0; family < traits->family_count; family++) {
		const VkQueueFlags traced =
			VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT;

		if (traits_readback(traits, family, false) != READBACK_NONE)
			timed++;
		else if (traits->families[family].queueFlags & traced)
			survey->finding(survey, GPUPROF_VERDICT_NOTE,
					"%s: commands on queue family %u are counted but not timed",
					name, family);
	}
	if (!timed)
		return;
	survey->finding(survey, GPUPROF_VERDICT_OK, "%s: times commands, in ticks of %g ns", name,
			(double)traits->properties.limits.timestampPeriod);
	if (!traits->calibration)
		survey->finding(
			survey, GPUPROF_VERDICT_NOTE,
			"%s cannot calibrate its clock, so commands may seem to start early "
			"by the latency of a submit",
			name);
}

int survey_health(const struct gpuprof_host *host, const struct gpuprof_survey *survey)
{
	const char *users = getenv(LAYER_VARIABLE);
	char probe[PATH_MAX], *folders = NULL;
	struct system system;
	struct traits traits;

	if (asprintf(&folders, "%s:%s/" LAYER_FOLDER,
		     users && *users ? users : LAYER_VARIABLE_DEFAULT, host->folder) < 0)
		return -ENOMEM;
	setenv(LAYER_VARIABLE, folders, 1);
	free(folders);

	const int status = open_system(&system);

	/* Many machines that profile CUDA or OpenCL have no use for Vulkan. */
	if (status) {
		survey->finding(survey, GPUPROF_VERDICT_NOTE, "%s",
				status == -ENOENT
					? "no usable " SYSTEM_LOADER
					  ": install libvulkan1, unless your program brings its own"
					: "no device: " INSTALL_HINT);
		return 0;
	}
	for (uint32_t i = 0; i < system.count; i++) {
		traits_read(&traits, &system.inquiry, system.devices[i]);
		judge_device(survey, &traits);
	}
	snprintf(probe, sizeof(probe), "%s/" PROBE_FILE, host->folder);
	if (dlopen(probe, RTLD_NOW | RTLD_NOLOAD))
		survey->finding(survey, GPUPROF_VERDICT_OK, "the loader takes gpuprof's layer");
	else
		survey->finding(
			survey, GPUPROF_VERDICT_PROBLEM,
			"the loader leaves gpuprof's layer out, so nothing is recorded; unset "
			"VK_LOADER_LAYERS_DISABLE, VK_IMPLICIT_LAYER_PATH and "
			"GPUPROF_NO_VULKAN, and close vkconfig");
	return 0;
}
