/* Opens the first device with all its kinds of queue, and records the usual commands. */
#include "rig.h"

#include "guest/hash.h"

#include <inttypes.h>

struct rig rig;

static struct {
	VkObjectType type;
	uint64_t handle;
	VkDevice device;
} owned[256];
static size_t owned_count;

void must(VkResult result, const char *call)
{
	if (result == VK_SUCCESS)
		return;
	printf("error %d from %s\n", result, call);
	exit(3);
}

void must_be_lavapipe(void)
{
	if (rig.properties.vendorID != VK_VENDOR_ID_MESA)
		MUST(VK_ERROR_INCOMPATIBLE_DRIVER);
}

void own(VkObjectType type, uint64_t handle)
{
	if (owned_count == LENGTH(owned))
		abort();
	owned[owned_count].type = type;
	owned[owned_count].device = rig.device;
	owned[owned_count++].handle = handle;
}

static void destroy(VkObjectType type, uint64_t handle)
{
#define DESTROY(TYPE, function, Type) \
	if (type == VK_OBJECT_TYPE_##TYPE) \
	function(rig.device, (Type)handle, NULL)
	DESTROY(BUFFER, vkDestroyBuffer, VkBuffer);
	DESTROY(COMMAND_POOL, vkDestroyCommandPool, VkCommandPool);
	DESTROY(DEVICE_MEMORY, vkFreeMemory, VkDeviceMemory);
	DESTROY(EVENT, vkDestroyEvent, VkEvent);
	DESTROY(FENCE, vkDestroyFence, VkFence);
	DESTROY(FRAMEBUFFER, vkDestroyFramebuffer, VkFramebuffer);
	DESTROY(IMAGE, vkDestroyImage, VkImage);
	DESTROY(IMAGE_VIEW, vkDestroyImageView, VkImageView);
	DESTROY(PIPELINE, vkDestroyPipeline, VkPipeline);
	DESTROY(QUERY_POOL, vkDestroyQueryPool, VkQueryPool);
	DESTROY(RENDER_PASS, vkDestroyRenderPass, VkRenderPass);
	DESTROY(SEMAPHORE, vkDestroySemaphore, VkSemaphore);
}

void give_name(VkObjectType type, uint64_t handle, const char *name)
{
	const VkDebugUtilsObjectNameInfoEXT info = {TYPE(DEBUG_UTILS_OBJECT_NAME_INFO_EXT), NULL,
						    type, handle, name};

	if (name)
		MUST(DEBUG(SetDebugUtilsObjectName)(rig.device, &info));
}

static void open_instance(void)
{
	const char *const extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
	const VkApplicationInfo application = {TYPE(APPLICATION_INFO),
					       .apiVersion = VK_API_VERSION_1_3};
	const VkInstanceCreateInfo info = {TYPE(INSTANCE_CREATE_INFO),
					   .pApplicationInfo = &application,
					   .enabledExtensionCount = 1, &extension};
	uint32_t count = 1;

	MUST(vkCreateInstance(&info, NULL, &rig.instance));
	MUST(MIN(vkEnumeratePhysicalDevices(rig.instance, &count, &rig.physical), VK_SUCCESS));
	vkGetPhysicalDeviceProperties(rig.physical, &rig.properties);
}

void equip(struct queue *queue)
{
	const VkCommandPoolCreateInfo pool = {TYPE(COMMAND_POOL_CREATE_INFO), NULL,
					      VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
					      queue->family};

	MUST(vkCreateCommandPool(rig.device, &pool, NULL, &queue->pool));
	MUST(vkCreateFence(rig.device, &(VkFenceCreateInfo){TYPE(FENCE_CREATE_INFO)}, NULL,
			   &queue->fence));
	own(VK_OBJECT_TYPE_COMMAND_POOL, (uint64_t)queue->pool);
	own(VK_OBJECT_TYPE_FENCE, (uint64_t)queue->fence);
}

static void add_queue(uint32_t family, uint32_t index, VkQueueFamilyProperties properties)
{
	struct queue *queue = &rig.queues[rig.queue_count++];

	*queue = (struct queue){.family = family, index, properties};
	vkGetDeviceQueue(rig.device, family, index, &queue->handle);
	equip(queue);
}

/* The features are in read-only memory, where a layer cannot change them. */
static void open_device(void)
{
	static const VkPhysicalDeviceVulkan11Features features11 = {
		TYPE(PHYSICAL_DEVICE_VULKAN_1_1_FEATURES), .multiview = VK_TRUE};
	static const VkPhysicalDeviceVulkan12Features features12 = {
		TYPE(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES), (void *)&features11,
		.timelineSemaphore = VK_TRUE};
	static const VkPhysicalDeviceVulkan13Features features13 = {
		TYPE(PHYSICAL_DEVICE_VULKAN_1_3_FEATURES), (void *)&features12,
		.synchronization2 = VK_TRUE, .dynamicRendering = VK_TRUE};
	static const float priorities[] = {1, 1};
	VkQueueFamilyProperties families[3];
	VkDeviceQueueCreateInfo wanted[LENGTH(families)];
	VkDeviceCreateInfo info = {TYPE(DEVICE_CREATE_INFO), &features13, 0, LENGTH(families),
				   wanted};

	vkGetPhysicalDeviceQueueFamilyProperties(rig.physical, &info.queueCreateInfoCount,
						 families);
	for (uint32_t i = 0; i < info.queueCreateInfoCount; i++)
		wanted[i] =
			(VkDeviceQueueCreateInfo){TYPE(DEVICE_QUEUE_CREATE_INFO), NULL,	     0, i,
						  MIN(families[i].queueCount, 2), priorities};
	MUST(vkCreateDevice(rig.physical, &info, NULL, &rig.device));
	for (uint32_t i = 0; i < info.queueCreateInfoCount; i++) {
		for (uint32_t index = 0; index < wanted[i].queueCount; index++)
			add_queue(i, index, families[i]);
	}
}

static void make_layouts(void)
{
	const VkDescriptorSetLayoutBinding binding = {0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
						      VK_SHADER_STAGE_COMPUTE_BIT};
	const VkDescriptorSetLayoutCreateInfo set = {TYPE(DESCRIPTOR_SET_LAYOUT_CREATE_INFO),
						     .bindingCount = 1, &binding};
	const VkPushConstantRange rounds = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(uint32_t)};
	const VkPipelineLayoutCreateInfo layout = {TYPE(PIPELINE_LAYOUT_CREATE_INFO),
						   .setLayoutCount = 1, &rig.set_layout, 1,
						   &rounds};
	const VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 32};
	const VkDescriptorPoolCreateInfo pool = {TYPE(DESCRIPTOR_POOL_CREATE_INFO), .maxSets = 32,
						 1, &size};

	MUST(vkCreateDescriptorSetLayout(rig.device, &set, NULL, &rig.set_layout));
	MUST(vkCreatePipelineLayout(rig.device, &layout, NULL, &rig.layout));
	MUST(vkCreateDescriptorPool(rig.device, &pool, NULL, &rig.sets));
}

void rig_open(void)
{
	rig = (struct rig){0};
	open_instance();
	open_device();
	make_layouts();
	rig.stir = new_kernel(false, 0, NULL, "stir");
	rig.data = new_buffer(false);
	rig.staging = new_buffer(true);
	for (uint32_t i = 0; i < DATA_BYTES / sizeof(uint32_t); i++)
		rig.staging.words[i] = i;

	VkCommandBuffer commands = begin(rig.queues, ONCE);

	copy(commands, &rig.staging, &rig.data, DATA_BYTES);
	run(rig.queues, commands);
}

void rig_close(void)
{
	VkCommandBuffer commands = begin(rig.queues, ONCE);

	copy(commands, &rig.data, &rig.staging, DATA_BYTES);
	run(rig.queues, commands);
	printf("data %016" PRIx64 "\n",
	       hash_stable(HASH_STABLE_START, rig.staging.words, DATA_BYTES));
	for (; owned_count && owned[owned_count - 1].device == rig.device; owned_count--)
		destroy(owned[owned_count - 1].type, owned[owned_count - 1].handle);
	vkDestroyDescriptorPool(rig.device, rig.sets, NULL);
	vkDestroyPipelineLayout(rig.device, rig.layout, NULL);
	vkDestroyDescriptorSetLayout(rig.device, rig.set_layout, NULL);
	vkDestroyDevice(rig.device, NULL);
	vkDestroyInstance(rig.instance, NULL);
}

VkDeviceMemory allocate(VkMemoryRequirements needs, bool on_host)
{
	const VkMemoryPropertyFlags wanted =
		on_host ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
			: VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
	VkMemoryAllocateInfo info = {TYPE(MEMORY_ALLOCATE_INFO), NULL, needs.size};
	VkPhysicalDeviceMemoryProperties kinds;
	VkDeviceMemory memory;

	vkGetPhysicalDeviceMemoryProperties(rig.physical, &kinds);
	while (!(needs.memoryTypeBits >> info.memoryTypeIndex & 1) ||
	       (kinds.memoryTypes[info.memoryTypeIndex].propertyFlags & wanted) != wanted)
		info.memoryTypeIndex++;
	MUST(vkAllocateMemory(rig.device, &info, NULL, &memory));
	own(VK_OBJECT_TYPE_DEVICE_MEMORY, (uint64_t)memory);
	return memory;
}

static VkDescriptorSet new_set(VkBuffer buffer)
{
	const VkDescriptorSetAllocateInfo info = {TYPE(DESCRIPTOR_SET_ALLOCATE_INFO), NULL,
						  rig.sets, 1, &rig.set_layout};
	const VkDescriptorBufferInfo whole = {buffer, 0, VK_WHOLE_SIZE};
	VkWriteDescriptorSet write = {TYPE(WRITE_DESCRIPTOR_SET), .descriptorCount = 1,
				      VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, .pBufferInfo = &whole};

	MUST(vkAllocateDescriptorSets(rig.device, &info, &write.dstSet));
	vkUpdateDescriptorSets(rig.device, 1, &write, 0, NULL);
	return write.dstSet;
}

struct buffer new_buffer(bool on_host)
{
	const VkBufferUsageFlags shading =
		VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT;
	const VkBufferCreateInfo info = {TYPE(BUFFER_CREATE_INFO), .size = DATA_BYTES,
					 VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
						 VK_BUFFER_USAGE_TRANSFER_DST_BIT |
						 (on_host ? 0 : shading)};
	struct buffer buffer = {0};
	VkMemoryRequirements needs;

	MUST(vkCreateBuffer(rig.device, &info, NULL, &buffer.handle));
	vkGetBufferMemoryRequirements(rig.device, buffer.handle, &needs);

	VkDeviceMemory memory = allocate(needs, on_host);

	own(VK_OBJECT_TYPE_BUFFER, (uint64_t)buffer.handle);
	MUST(vkBindBufferMemory(rig.device, buffer.handle, memory, 0));
	if (on_host)
		MUST(vkMapMemory(rig.device, memory, 0, VK_WHOLE_SIZE, 0, (void **)&buffer.words));
	else
		buffer.set = new_set(buffer.handle);
	return buffer;
}

VkSemaphore new_timeline(void)
{
	const VkSemaphoreTypeCreateInfo type = {TYPE(SEMAPHORE_TYPE_CREATE_INFO), NULL,
						VK_SEMAPHORE_TYPE_TIMELINE};
	VkSemaphore semaphore;

	MUST(vkCreateSemaphore(rig.device,
			       &(VkSemaphoreCreateInfo){TYPE(SEMAPHORE_CREATE_INFO), &type}, NULL,
			       &semaphore));
	own(VK_OBJECT_TYPE_SEMAPHORE, (uint64_t)semaphore);
	return semaphore;
}

static VkCommandBuffer new_commands(const struct queue *queue, VkCommandBufferLevel level)
{
	const VkCommandBufferAllocateInfo info = {TYPE(COMMAND_BUFFER_ALLOCATE_INFO), NULL,
						  queue->pool, level, 1};
	VkCommandBuffer commands;

	MUST(vkAllocateCommandBuffers(rig.device, &info, &commands));
	return commands;
}

void begin_again(VkCommandBuffer commands, VkCommandBufferUsageFlags usage)
{
	MUST(vkBeginCommandBuffer(commands, &(VkCommandBufferBeginInfo){
						    TYPE(COMMAND_BUFFER_BEGIN_INFO), NULL, usage}));
}

VkCommandBuffer begin(const struct queue *queue, VkCommandBufferUsageFlags usage)
{
	VkCommandBuffer commands = new_commands(queue, VK_COMMAND_BUFFER_LEVEL_PRIMARY);

	begin_again(commands, usage);
	return commands;
}

VkCommandBuffer begin_secondary(VkCommandBufferUsageFlags usage, VkRenderPass pass)
{
	const VkCommandBufferInheritanceInfo inherited = {TYPE(COMMAND_BUFFER_INHERITANCE_INFO),
							  NULL, pass};
	const VkCommandBufferBeginInfo info = {
		TYPE(COMMAND_BUFFER_BEGIN_INFO), NULL,
		usage | (pass ? VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT : 0), &inherited};
	VkCommandBuffer commands = new_commands(rig.queues, VK_COMMAND_BUFFER_LEVEL_SECONDARY);

	MUST(vkBeginCommandBuffer(commands, &info));
	return commands;
}

void barrier(VkCommandBuffer commands)
{
	const VkMemoryBarrier all = {TYPE(MEMORY_BARRIER), NULL, VK_ACCESS_MEMORY_WRITE_BIT,
				     VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};

	vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
			     VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 1, &all, 0, NULL, 0, NULL);
}

void copy(VkCommandBuffer commands, const struct buffer *from, const struct buffer *to,
	  VkDeviceSize bytes)
{
	vkCmdCopyBuffer(commands, from->handle, to->handle, 1, &(VkBufferCopy){0, 0, bytes});
	barrier(commands);
}

void prepare(VkCommandBuffer commands, VkPipeline pipeline, const struct buffer *data,
	     uint32_t rounds)
{
	vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
	vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, rig.layout, 0, 1,
				&data->set, 0, NULL);
	vkCmdPushConstants(commands, rig.layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(rounds),
			   &rounds);
}

void stir(VkCommandBuffer commands, VkPipeline pipeline, uint32_t groups, uint32_t rounds)
{
	prepare(commands, pipeline, &rig.data, rounds);
	vkCmdDispatch(commands, groups, 1, 1);
	barrier(commands);
}

void submit(const struct queue *queue, VkCommandBuffer commands, VkFence fence)
{
	const VkSubmitInfo info = {TYPE(SUBMIT_INFO), .commandBufferCount = 1, &commands};

	MUST(vkQueueSubmit(queue->handle, 1, &info, fence));
}

void await(const struct queue *queue)
{
	MUST(vkWaitForFences(rig.device, 1, &queue->fence, VK_TRUE, UINT64_MAX));
	MUST(vkResetFences(rig.device, 1, &queue->fence));
}

void run(const struct queue *queue, VkCommandBuffer commands)
{
	MUST(vkEndCommandBuffer(commands));
	submit(queue, commands, queue->fence);
	await(queue);
}
