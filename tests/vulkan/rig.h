/* What the scenarios of the Vulkan workload share. Any failure ends the program. */
#ifndef TESTS_VULKAN_RIG_H
#define TESTS_VULKAN_RIG_H

#include "guest/macros.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vulkan_core.h>

#define MUST(call) must(call, #call)
#define TYPE(name) .sType = VK_STRUCTURE_TYPE_##name
#define DEBUG(name) ((PFN_vk##name##EXT)vkGetInstanceProcAddr(rig.instance, "vk" #name "EXT"))

#define ONCE VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT
#define OVERLAPPING VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT
#define REUSED 0

#define DATA_BYTES 65536
#define MAX_QUEUES 16

struct queue {
	VkQueue handle;
	uint32_t family, index;
	VkQueueFamilyProperties properties;
	VkCommandPool pool;
	VkFence fence;
};

struct buffer {
	VkBuffer handle;
	uint32_t *words; /* if it is the host's */
	VkDescriptorSet set; /* if it is the device's */
};

extern struct rig {
	VkInstance instance;
	VkPhysicalDevice physical;
	VkPhysicalDeviceProperties properties;
	VkDevice device;
	struct queue queues[MAX_QUEUES]; /* up to two of each family. The first can do everything */
	uint32_t queue_count;
	VkDescriptorSetLayout set_layout;
	VkDescriptorPool sets;
	VkPipelineLayout layout;
	VkPipeline stir; /* with that debug name */
	struct buffer data, staging;
} rig;

/* rig.c */
void must(VkResult result, const char *call);
/* For a scenario that could hang a real GPU. */
void must_be_lavapipe(void);
void rig_open(void);
/* Prints a hash of the data, and destroys the device. */
void rig_close(void);
/* Has rig_close destroy it. */
void own(VkObjectType type, uint64_t handle);
void give_name(VkObjectType type, uint64_t handle, const char *name);
/* Gives it a new pool and a new fence. */
void equip(struct queue *queue);
VkDeviceMemory allocate(VkMemoryRequirements needs, bool on_host);
struct buffer new_buffer(bool on_host);
VkSemaphore new_timeline(void);
VkCommandBuffer begin(const struct queue *queue, VkCommandBufferUsageFlags usage);
/* With `pass`, it continues that render pass. */
VkCommandBuffer begin_secondary(VkCommandBufferUsageFlags usage, VkRenderPass pass);
void begin_again(VkCommandBuffer commands, VkCommandBufferUsageFlags usage);
void barrier(VkCommandBuffer commands);
/* Each of these two is followed by a barrier. */
void copy(VkCommandBuffer commands, const struct buffer *from, const struct buffer *to,
	  VkDeviceSize bytes);
void stir(VkCommandBuffer commands, VkPipeline pipeline, uint32_t groups, uint32_t rounds);
void prepare(VkCommandBuffer commands, VkPipeline pipeline, const struct buffer *data,
	     uint32_t rounds);
void submit(const struct queue *queue, VkCommandBuffer commands, VkFence fence);
void await(const struct queue *queue);
/* Ends the buffer, submits it and waits. */
void run(const struct queue *queue, VkCommandBuffer commands);

/* shaders.c. A `block` of 0 leaves the shader's own. The names may be NULL. */
VkPipeline new_kernel(bool stripped, uint32_t block, const char *module_name, const char *name);
/* For `pass`, or without one for dynamic rendering. */
VkPipeline new_drawing(VkRenderPass pass, VkFormat format, uint32_t side);

/* The scenarios that workload.c does not hold itself. */
void images(char **arguments);
void passes(char **arguments);
void reuse(char **arguments);
void overlap(char **arguments);
void queues(char **arguments);
void gated(char **arguments);
void event(char **arguments);
void devices(char **arguments);
void parts(char **arguments);
void mixed(char **arguments);
void frames(char **arguments);
void storm(char **arguments);
void storms(char **arguments);

#endif
