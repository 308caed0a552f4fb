/*
 * A layer that makes lavapipe look like a discrete card, for one instance and one device. It has
 * separate memory, queries that can be read without waiting, and three queue families: two queues
 * for everything, one for transfers, and one that computes and has no timestamps. All four feed
 * lavapipe's only queue.
 *
 * CARD_COARSE gives it a clock of 28 bits and 4 ns, without calibration. CARD_LOST=N loses the
 * device during the Nth submit. CARD_EXTRAS gives it what the validation layer would refuse:
 * vkCmdEndRendering2KHR, and acquiring and presenting without a swapchain.
 */
#define VK_NO_PROTOTYPES

#include "guest/macros.h"

#include <gpuprof/plugin.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vk_layer.h>

#define COARSE_BITS 28
#define COARSE_NS 4

#define FIND(name) ((PFN_##name)card.find(card.instance, #name))
#define NEXT(name) ((PFN_##name)card.find_for_device(card.device, #name))

/* Each timestamp is copied to `ticks`, which is what the host reads. */
struct pool {
	VkQueryPool real;
	VkBuffer buffer;
	VkDeviceMemory memory;
	_Atomic uint64_t *ticks;
};

static struct {
	VkInstance instance;
	VkDevice device;
	PFN_vkGetInstanceProcAddr find;
	PFN_vkGetDeviceProcAddr find_for_device;
	/* Once an instance is complete, the loader would answer with the top of the chain. */
	PFN_vkGetPhysicalDeviceProperties get_properties;
	PFN_vkGetPhysicalDeviceMemoryProperties get_memory;
	PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT get_clocks;
	VkQueue queue;
	const void *queues[3][2]; /* the handles point here, at the loader's word */
	pthread_mutex_t lock;
	long submits_left;
	_Atomic bool lost;
	bool coarse;
} card = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void *find_link(const void *chain, VkStructureType type)
{
	const VkLayerDeviceCreateInfo *link = chain;

	while (link->sType != type || link->function != VK_LAYER_LINK_INFO)
		link = link->pNext;
	return (void *)link;
}

static VkResult create_instance(const VkInstanceCreateInfo *info,
				const VkAllocationCallbacks *allocator, VkInstance *instance)
{
	VkLayerInstanceCreateInfo *link =
		find_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
	const char *lost = getenv("CARD_LOST");

	card.submits_left = lost ? strtol(lost, NULL, 10) : -1;
	card.coarse = getenv("CARD_COARSE");
	card.find = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
	link->u.pLayerInfo = link->u.pLayerInfo->pNext;

	const VkResult result = FIND(vkCreateInstance)(info, allocator, instance);

	card.instance = *instance;
	card.get_properties = FIND(vkGetPhysicalDeviceProperties);
	card.get_memory = FIND(vkGetPhysicalDeviceMemoryProperties);
	card.get_clocks = FIND(vkGetPhysicalDeviceCalibrateableTimeDomainsEXT);
	return result;
}

static void get_properties(VkPhysicalDevice physical, VkPhysicalDeviceProperties *properties)
{
	card.get_properties(physical, properties);
	properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
	properties->limits.timestampPeriod = card.coarse ? COARSE_NS : 1;
}

static void get_families(VkPhysicalDevice physical, uint32_t *count,
			 VkQueueFamilyProperties *families)
{
	const uint32_t bits = card.coarse ? COARSE_BITS : 64;
	const VkQueueFlags computing = VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT;
	const VkQueueFamilyProperties all[] = {
		{VK_QUEUE_GRAPHICS_BIT | computing, 2, bits, {1, 1, 1}},
		{VK_QUEUE_TRANSFER_BIT, 1, bits, {1, 1, 1}},
		{computing, 1, 0, {1, 1, 1}},
	};

	*count = families ? MIN(*count, (uint32_t)LENGTH(all)) : LENGTH(all);
	if (families)
		memcpy(families, all, *count * sizeof(*all));
}

static void get_memory(VkPhysicalDevice physical, VkPhysicalDeviceMemoryProperties *memory)
{
	card.get_memory(physical, memory);
	memory->memoryTypeCount = 2;
	memory->memoryTypes[0] = (VkMemoryType){VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0};
	memory->memoryTypes[1] = (VkMemoryType){
		VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, 0};
}

static VkResult get_clocks(VkPhysicalDevice physical, uint32_t *count, VkTimeDomainEXT *clocks)
{
	const VkResult result = card.get_clocks(physical, count, clocks);

	*count = card.coarse ? 0 : *count;
	return result;
}

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *given,
			      const VkAllocationCallbacks *allocator, VkDevice *device)
{
	VkLayerDeviceCreateInfo *link =
		find_link(given->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
	VkDeviceQueueCreateInfo only = given->pQueueCreateInfos[0];
	VkDeviceCreateInfo info = *given;

	only.queueCount = info.queueCreateInfoCount = 1;
	info.pQueueCreateInfos = &only;
	card.find_for_device = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
	link->u.pLayerInfo = link->u.pLayerInfo->pNext;

	const VkResult result = FIND(vkCreateDevice)(physical, &info, allocator, device);

	card.device = *device;
	if (result == VK_SUCCESS)
		NEXT(vkGetDeviceQueue)(*device, 0, 0, &card.queue);
	return result;
}

static void get_queue(VkDevice device, uint32_t family, uint32_t index, VkQueue *queue)
{
	card.queues[family][index] = *(const void **)device;
	*queue = (VkQueue)&card.queues[family][index];
}

static VkResult create_commands(VkDevice device, const VkCommandPoolCreateInfo *given,
				const VkAllocationCallbacks *allocator, VkCommandPool *pool)
{
	VkCommandPoolCreateInfo info = *given;

	info.queueFamilyIndex = 0;
	return NEXT(vkCreateCommandPool)(device, &info, allocator, pool);
}

static void get_needs(VkDevice device, VkBuffer buffer, VkMemoryRequirements *needs)
{
	NEXT(vkGetBufferMemoryRequirements)(device, buffer, needs);
	needs->memoryTypeBits = 3;
}

static VkResult allocate(VkDevice device, const VkMemoryAllocateInfo *given,
			 const VkAllocationCallbacks *allocator, VkDeviceMemory *memory)
{
	VkMemoryAllocateInfo info = *given;

	info.memoryTypeIndex = 0;
	return NEXT(vkAllocateMemory)(device, &info, allocator, memory);
}

/* The submit that loses the device succeeds, and never runs. */
#define SUBMIT(function, name, Batch) \
	static VkResult function(VkQueue queue, uint32_t count, const Batch *batches, \
				 VkFence fence) \
	{ \
		VkResult result = card.lost ? VK_ERROR_DEVICE_LOST : VK_SUCCESS; \
\
		pthread_mutex_lock(&card.lock); \
		if (--card.submits_left == 0) \
			card.lost = true; \
		if (!card.lost) \
			result = NEXT(name)(card.queue, count, batches, fence); \
		pthread_mutex_unlock(&card.lock); \
		return result; \
	}
SUBMIT(submit, vkQueueSubmit, VkSubmitInfo)
SUBMIT(submit2, vkQueueSubmit2, VkSubmitInfo2)

static VkResult await(VkDevice device, uint32_t count, const VkFence *fences, VkBool32 all,
		      uint64_t timeout)
{
	return card.lost ? VK_ERROR_DEVICE_LOST
			 : NEXT(vkWaitForFences)(device, count, fences, all, timeout);
}

/* The loader cannot pass these on for a queue that it does not know. */
static void begin_label(VkQueue queue, const VkDebugUtilsLabelEXT *label)
{
}

static void end_label(VkQueue queue)
{
}

static struct pool *pool_of(VkQueryPool handle)
{
	return (struct pool *)(uintptr_t)handle;
}

static VkResult create_pool(VkDevice device, const VkQueryPoolCreateInfo *info,
			    const VkAllocationCallbacks *allocator, VkQueryPool *handle)
{
	const VkDeviceSize size = info->queryCount * sizeof(uint64_t);
	const VkBufferCreateInfo buffer = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size,
					   VK_BUFFER_USAGE_TRANSFER_DST_BIT};
	const VkMemoryAllocateInfo memory = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, size};
	struct pool *pool = malloc(sizeof(*pool));

	if (!pool || NEXT(vkCreateQueryPool)(device, info, NULL, &pool->real) ||
	    NEXT(vkCreateBuffer)(device, &buffer, NULL, &pool->buffer) ||
	    NEXT(vkAllocateMemory)(device, &memory, NULL, &pool->memory) ||
	    NEXT(vkBindBufferMemory)(device, pool->buffer, pool->memory, 0) ||
	    NEXT(vkMapMemory)(device, pool->memory, 0, size, 0, (void **)&pool->ticks))
		abort();
	/* Until its first reset, a query has any result. */
	memset((void *)pool->ticks, 1, size);
	*handle = (VkQueryPool)(uintptr_t)pool;
	return VK_SUCCESS;
}

static void destroy_pool(VkDevice device, VkQueryPool handle,
			 const VkAllocationCallbacks *allocator)
{
	struct pool *pool = pool_of(handle);

	NEXT(vkDestroyQueryPool)(device, pool->real, NULL);
	NEXT(vkDestroyBuffer)(device, pool->buffer, NULL);
	NEXT(vkFreeMemory)(device, pool->memory, NULL);
	free(pool);
}

static void reset(VkDevice device, VkQueryPool handle, uint32_t first, uint32_t count)
{
	for (uint32_t i = first; i < first + count; i++)
		pool_of(handle)->ticks[i] = 0;
}

static void record_reset(VkCommandBuffer commands, VkQueryPool handle, uint32_t first,
			 uint32_t count)
{
	NEXT(vkCmdFillBuffer)
	(commands, pool_of(handle)->buffer, first * sizeof(uint64_t), count * sizeof(uint64_t), 0);
}

static void record_copy(VkCommandBuffer commands, VkQueryPool handle, uint32_t first,
			uint32_t count, VkBuffer target, VkDeviceSize offset, VkDeviceSize stride,
			VkQueryResultFlags flags)
{
	NEXT(vkCmdCopyQueryPoolResults)
	(commands, pool_of(handle)->real, first, count, target, offset, stride, flags);
}

static void record_timestamp(VkCommandBuffer commands, VkPipelineStageFlagBits stage,
			     VkQueryPool handle, uint32_t query)
{
	const struct pool *pool = pool_of(handle);

	NEXT(vkCmdResetQueryPool)(commands, pool->real, query, 1);
	NEXT(vkCmdWriteTimestamp)(commands, stage, pool->real, query);
	record_copy(commands, handle, query, 1, pool->buffer, query * sizeof(uint64_t),
		    sizeof(uint64_t), VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
}

static VkResult get_results(VkDevice device, VkQueryPool handle, uint32_t first, uint32_t count,
			    size_t size, void *data, VkDeviceSize stride, VkQueryResultFlags flags)
{
	VkResult result = VK_SUCCESS;

	for (uint32_t i = 0; i < count; i++) {
		uint64_t *answer = (uint64_t *)((char *)data + i * stride), ticks = 0;

		while (!(ticks = pool_of(handle)->ticks[first + i]) &&
		       (flags & VK_QUERY_RESULT_WAIT_BIT))
			sched_yield();
		answer[0] = card.coarse ? ticks / COARSE_NS % (1U << COARSE_BITS) : ticks;
		if (flags & VK_QUERY_RESULT_WITH_AVAILABILITY_BIT)
			answer[1] = ticks != 0;
		if (!ticks)
			result = VK_NOT_READY;
	}
	return result;
}

static void end_rendering2(VkCommandBuffer commands, const void *info)
{
	NEXT(vkCmdEndRendering)(commands);
}

static VkResult acquire(VkDevice device, VkSwapchainKHR swapchain, uint64_t timeout,
			VkSemaphore semaphore, VkFence fence, uint32_t *index)
{
	*index = 0;
	return VK_SUCCESS;
}

static VkResult present(VkQueue queue, const VkPresentInfoKHR *info)
{
	return VK_SUCCESS;
}

static PFN_vkVoidFunction extra(const char *name)
{
	return !getenv("CARD_EXTRAS")			    ? NULL
	       : strcmp(name, "vkCmdEndRendering2KHR") == 0 ? (PFN_vkVoidFunction)end_rendering2
	       : strcmp(name, "vkAcquireNextImageKHR") == 0 ? (PFN_vkVoidFunction)acquire
	       : strcmp(name, "vkQueuePresentKHR") == 0	    ? (PFN_vkVoidFunction)present
							    : NULL;
}

static PFN_vkVoidFunction find(VkInstance instance, const char *name);
static PFN_vkVoidFunction find_for_device(VkDevice device, const char *name);

static PFN_vkVoidFunction hook_or(const char *name, PFN_vkVoidFunction below)
{
#define HOOK(name, function) \
	{ \
#name, (PFN_vkVoidFunction)(PFN_##name) \
		{ \
			function \
		} \
	}
	const struct {
		const char *name;
		PFN_vkVoidFunction function;
	} hooks[] = {
		HOOK(vkAllocateMemory, allocate),
		HOOK(vkCmdCopyQueryPoolResults, record_copy),
		HOOK(vkCmdResetQueryPool, record_reset),
		HOOK(vkCmdWriteTimestamp, record_timestamp),
		HOOK(vkCreateCommandPool, create_commands),
		HOOK(vkCreateDevice, create_device),
		HOOK(vkCreateQueryPool, create_pool),
		HOOK(vkDestroyQueryPool, destroy_pool),
		HOOK(vkGetBufferMemoryRequirements, get_needs),
		HOOK(vkGetDeviceProcAddr, find_for_device),
		HOOK(vkGetDeviceQueue, get_queue),
		HOOK(vkGetInstanceProcAddr, find),
		HOOK(vkGetPhysicalDeviceCalibrateableTimeDomainsEXT, get_clocks),
		HOOK(vkGetPhysicalDeviceMemoryProperties, get_memory),
		HOOK(vkGetPhysicalDeviceProperties, get_properties),
		HOOK(vkGetPhysicalDeviceQueueFamilyProperties, get_families),
		HOOK(vkGetQueryPoolResults, get_results),
		HOOK(vkQueueBeginDebugUtilsLabelEXT, begin_label),
		HOOK(vkQueueEndDebugUtilsLabelEXT, end_label),
		HOOK(vkQueueSubmit, submit),
		HOOK(vkQueueSubmit2, submit2),
		HOOK(vkResetQueryPoolEXT, reset),
		HOOK(vkWaitForFences, await),
	};

	for (size_t i = 0; below && i < LENGTH(hooks); i++) {
		if (strcmp(name, hooks[i].name) == 0)
			return hooks[i].function;
	}
	return below;
}

static PFN_vkVoidFunction find_for_device(VkDevice device, const char *name)
{
	return extra(name) ? extra(name) : hook_or(name, card.find_for_device(device, name));
}

static PFN_vkVoidFunction find(VkInstance instance, const char *name)
{
	if (strcmp(name, "vkCreateInstance") == 0)
		return (PFN_vkVoidFunction)create_instance;
	return card.find ? hook_or(name, card.find(instance, name)) : NULL;
}

GPUPROF_EXPORT VkResult
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *pVersionStruct)
{
	pVersionStruct->loaderLayerInterfaceVersion = 2;
	pVersionStruct->pfnGetInstanceProcAddr = find;
	pVersionStruct->pfnGetDeviceProcAddr = find_for_device;
	return VK_SUCCESS;
}
