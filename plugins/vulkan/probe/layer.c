/* The layer's side of the loader's interface: its one export, instances, and finding functions. */
#include "additions.h"

#include <string.h>

const struct gpuprof_recorder *recorder;
struct budget budget;
int64_t timing_cost_ns;

static struct handles instances;
static struct functions hooks;

static void start(void)
{
	const struct functions *const tables[] = {
		&buffer_hooks,	 &command_hooks, &label_hooks,	  &pipeline_hooks, &queue_hooks,
		&resource_hooks, &submit_hooks,	 &transfer_hooks, &wait_hooks,
	};
	const struct gpuprof_recorder *found = gpuprof_recorder_attach();

	hooks.DestroyDevice = device_destroy;
	if (!found || !GPUPROF_HAS(found, describe_device))
		return;
	recorder = found;

	const char *cost = recorder->option(BACKEND, "timing_cost");

	timing_cost_ns = cost ? strtoll(cost, NULL, 10) : 0;
	budget_start(&budget, recorder);
	for (size_t table = 0; table < LENGTH(tables); table++) {
		for (size_t i = 0; i < DEVICE_CALL_COUNT; i++) {
			if (*function_slot(tables[table], i))
				*function_slot(&hooks, i) = *function_slot(tables[table], i);
		}
	}
}

static struct instance *instance_of(const void *handle)
{
	return (struct instance *)handles_get(&instances, dispatch_key(handle));
}

/* Returns the next layer's function, and leaves the link after it for that layer. */
static PFN_vkGetInstanceProcAddr take_link(const VkInstanceCreateInfo *info)
{
	const VkStructureType type = VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO;
	VkLayerInstanceCreateInfo *link = (void *)chain_find(info->pNext, type);

	while (link && link->function != VK_LAYER_LINK_INFO)
		link = (void *)chain_find(link->pNext, type);
	if (!link)
		return NULL;

	const PFN_vkGetInstanceProcAddr find = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;

	link->u.pLayerInfo = link->u.pLayerInfo->pNext;
	return find;
}

static VkResult create_instance(const VkInstanceCreateInfo *given,
				const VkAllocationCallbacks *allocator, VkInstance *handle)
{
	const PFN_vkGetInstanceProcAddr find = take_link(given);
	const uint32_t version = given->pApplicationInfo ? given->pApplicationInfo->apiVersion : 0;
	struct instance *instance = find ? malloc(sizeof(*instance)) : NULL;
	VkInstanceCreateInfo info = *given;
	struct call call;

	if (!instance)
		return find ? VK_ERROR_OUT_OF_HOST_MEMORY : VK_ERROR_INITIALIZATION_FAILED;

	void *names =
		recorder && version < VK_API_VERSION_1_1 ? additions_for_instance(&info) : NULL;

	call_begin(&call, CALL_CreateInstance);

	const VkResult result = call_end(
		&call,
		((PFN_vkCreateInstance)find(NULL, "vkCreateInstance"))(&info, allocator, handle));

	free(names);
	if (result != VK_SUCCESS) {
		free(instance);
		return result;
	}
	*instance = (struct instance){*handle, find,
				      (PFN_vkDestroyInstance)find(*handle, "vkDestroyInstance"),
				      inquiry_load(find, *handle, version)};
	handles_set(&instances, dispatch_key(*handle), (uintptr_t)instance);
	return result;
}

static void destroy_instance(VkInstance handle, const VkAllocationCallbacks *allocator)
{
	struct instance *instance = instance_of(handle);

	handles_set(&instances, dispatch_key(handle), 0);
	instance->destroy(handle, allocator);
	free(instance);
}

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
			      const VkAllocationCallbacks *allocator, VkDevice *handle)
{
	return device_create(instance_of(physical), physical, info, allocator, handle);
}

/* What the layers below lack stays missing. */
static PFN_vkVoidFunction hook_or(const char *name, PFN_vkVoidFunction below)
{
	for (size_t i = 0; below && i < DEVICE_CALL_COUNT; i++) {
		if (*function_slot(&hooks, i) && strcmp(name, call_names[i]) == 0)
			return *function_slot(&hooks, i);
	}
	return below;
}

static PFN_vkVoidFunction find_for_device(VkDevice handle, const char *name)
{
	const struct device *device = device_of(handle);

	if (strcmp(name, "vkGetDeviceProcAddr") == 0)
		return (PFN_vkVoidFunction)find_for_device;
	if ((device->hides_reset && strcmp(name, call_names[CALL_ResetQueryPoolEXT]) == 0) ||
	    (device->hides_calibration &&
	     strcmp(name, call_names[CALL_GetCalibratedTimestampsEXT]) == 0))
		return NULL;
	return hook_or(name, device->find(handle, name));
}

static PFN_vkVoidFunction find_for_instance(VkInstance handle, const char *name)
{
	static const struct {
		const char *name;
		PFN_vkVoidFunction function;
	} own[] = {
		{"vkGetInstanceProcAddr", (PFN_vkVoidFunction)find_for_instance},
		{"vkGetDeviceProcAddr", (PFN_vkVoidFunction)find_for_device},
		{"vkCreateInstance", (PFN_vkVoidFunction)create_instance},
		{"vkDestroyInstance", (PFN_vkVoidFunction)destroy_instance},
		{"vkCreateDevice", (PFN_vkVoidFunction)create_device},
	};

	for (size_t i = 0; i < LENGTH(own); i++) {
		if (strcmp(name, own[i].name) == 0)
			return own[i].function;
	}

	const struct instance *instance = handle ? instance_of(handle) : NULL;

	return instance ? hook_or(name, instance->find(handle, name)) : NULL;
}

GPUPROF_EXPORT VkResult
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *pVersionStruct)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (pVersionStruct->loaderLayerInterfaceVersion < 2)
		return VK_ERROR_INITIALIZATION_FAILED;
	pthread_once(&once, start);
	pVersionStruct->loaderLayerInterfaceVersion = 2;
	pVersionStruct->pfnGetInstanceProcAddr = find_for_instance;
	pVersionStruct->pfnGetDeviceProcAddr = find_for_device;
	pVersionStruct->pfnGetPhysicalDeviceProcAddr = NULL;
	return VK_SUCCESS;
}
