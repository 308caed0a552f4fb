/* Creates and destroys devices, and tells the recorder what they are. */
#include "additions.h"
#include "collect.h"
#include "objects.h"

#include <gpuprof/vocabulary.h>
#include <stdio.h>
#include <string.h>

pthread_mutex_t devices_lock = PTHREAD_MUTEX_INITIALIZER;
struct device *devices;

static struct handles by_key;

struct device *device_of(const void *handle)
{
	return (struct device *)handles_get(&by_key, dispatch_key(handle));
}

static VkLayerDeviceCreateInfo *find_link(const VkDeviceCreateInfo *info, VkLayerFunction function)
{
	const VkStructureType type = VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO;
	const VkLayerDeviceCreateInfo *link = chain_find(info->pNext, type);

	while (link && link->function != function)
		link = chain_find(link->pNext, type);
	return (VkLayerDeviceCreateInfo *)link;
}

/* As the loader does, it asks the instance for the functions of an instance's extension. */
static void load_functions(struct device *device, const struct instance *instance)
{
	for (size_t i = 0; i < DEVICE_CALL_COUNT; i++)
		*function_slot(&device->next, i) =
			strstr(call_names[i], "DebugUtils")
				? instance->find(instance->handle, call_names[i])
				: device->find(device->handle, call_names[i]);
	device->traits.host_reset &= device->next.ResetQueryPoolEXT != NULL;
	device->traits.calibration &= device->next.GetCalibratedTimestampsEXT != NULL;
}

static void describe(struct device *device)
{
	const struct traits *traits = &device->traits;
	const VkPhysicalDeviceProperties *properties = &traits->properties;
	char key[VK_MAX_PHYSICAL_DEVICE_NAME_SIZE + 32];
	uint64_t memory = 0;

	snprintf(key, sizeof(key), BACKEND "/%04x:%04x/%s", properties->vendorID,
		 properties->deviceID, properties->deviceName);
	device->id = recorder->device(*traits->uuid ? traits->uuid : key, properties->deviceName);
	for (uint32_t i = 0; i < traits->memory.memoryHeapCount; i++) {
		if (traits->memory.memoryHeaps[i].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT)
			memory = MAX(memory, traits->memory.memoryHeaps[i].size);
	}
	recorder->describe_device(device->id, GPUPROF_DEVICE_MEMORY, memory);
	recorder->describe_device(device->id, GPUPROF_DEVICE_BLOCK_THREADS,
				  properties->limits.maxComputeWorkGroupInvocations);
	recorder->describe_device(device->id, GPUPROF_DEVICE_BLOCK_SHARED,
				  properties->limits.maxComputeSharedMemorySize);
}

static bool has_namesake(const struct device *device)
{
	const struct device *other = devices;

	while (other && (other->id != device->id || other->number != device->number))
		other = other->older;
	return other != NULL;
}

static void enlist(struct device *device)
{
	pthread_rwlock_init(&device->objects_lock, NULL);
	pthread_mutex_init(&device->timers_lock, NULL);
	pthread_mutex_init(&device->lock, NULL);
	describe(device);
	clocks_calibrate(device, 0);
	pthread_mutex_lock(&devices_lock);
	do
		device->number++;
	while (has_namesake(device));
	device->older = devices;
	devices = device;
	watcher_start();
	pthread_mutex_unlock(&devices_lock);
}

VkResult device_create(const struct instance *instance, VkPhysicalDevice physical,
		       const VkDeviceCreateInfo *info, const VkAllocationCallbacks *allocator,
		       VkDevice *handle)
{
	VkLayerDeviceCreateInfo *link = find_link(info, VK_LAYER_LINK_INFO);
	const VkLayerDeviceCreateInfo *callback = find_link(info, VK_LOADER_DATA_CALLBACK);
	const VkDeviceGroupDeviceCreateInfo *group =
		chain_find(info->pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO);
	struct device *device = link && callback ? calloc(1, sizeof(*device)) : NULL;
	struct device_request request = {*info};
	struct call call;

	if (!device)
		return VK_ERROR_INITIALIZATION_FAILED;

	const PFN_vkCreateDevice create =
		(PFN_vkCreateDevice)link->u.pLayerInfo->pfnNextGetInstanceProcAddr(
			instance->handle, "vkCreateDevice");

	device->find = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
	device->adopt = callback->u.pfnSetDeviceLoaderData;
	device->grouped = group && group->physicalDeviceCount > 1;
	link->u.pLayerInfo = link->u.pLayerInfo->pNext;
	if (recorder) {
		traits_read(&device->traits, &instance->inquiry, physical);
		additions_for_device(&request, device);
	}
	call_begin(&call, CALL_CreateDevice);

	const VkResult result = call_end(&call, create(physical, &request.info, allocator, handle));

	free(request.extensions);
	if (result != VK_SUCCESS) {
		free(device);
		return result;
	}
	device->handle = *handle;
	load_functions(device, instance);
	handles_set(&by_key, dispatch_key(*handle), (uintptr_t)device);
	if (recorder)
		enlist(device);
	return result;
}

static void delist(struct device *device)
{
	struct device **place = &devices;

	pthread_mutex_lock(&devices_lock);
	while (*place && *place != device)
		place = &(*place)->older;
	if (*place)
		*place = device->older;
	pthread_mutex_unlock(&devices_lock);
	collect_idle(device, NULL, INT64_MAX);
	queues_free(device);
	objects_free(device);
	timers_free(device);
}

void device_destroy(VkDevice handle, const VkAllocationCallbacks *allocator)
{
	struct device *device = handle ? device_of(handle) : NULL;
	struct call call;

	if (!device)
		return;
	if (recorder)
		delist(device);
	handles_set(&by_key, dispatch_key(handle), 0);
	call_begin(&call, CALL_DestroyDevice);
	device->next.DestroyDevice(handle, allocator);
	call_end(&call, VK_SUCCESS);
	free(device);
}
