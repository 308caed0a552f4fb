/* What the layer knows of a device's objects. An entry lasts as long as its object. */
#ifndef PROBE_OBJECTS_H
#define PROBE_OBJECTS_H

#include "device.h"
#include "formats.h"
#include "spirv.h"

struct object {
	VkObjectType type;
	uint64_t handle;
	char *name; /* of a shader module: its debug name */
	uint32_t label; /* of a pipeline or a render pass: that of its commands */
	union {
		struct {
			VkMemoryPropertyFlags flags;
			_Atomic bool mapped; /* ever */
		} memory;
		struct {
			VkDeviceSize size;
			VkBufferUsageFlags usage;
			VkDeviceMemory memory;
		} buffer;
		struct image image; /* of a swapchain too */
		struct shader shader;
		struct {
			bool draws;
			uint32_t block[3]; /* zeros if it is not known */
		} pipeline;
		struct {
			uint32_t family;
			bool protected;
			struct buffer *buffers;
		} pool;
	};
};

#pragma GCC visibility push(hidden)

/* A zeroed entry in the place of any that the handle had, or NULL without memory. */
struct object *object_add(struct device *device, VkObjectType type, uint64_t handle);
struct object *object_find(struct device *device, VkObjectType type, uint64_t handle);
/* Before the object is destroyed, since another thread may then get its handle. */
void object_remove(struct device *device, VkObjectType type, uint64_t handle);
void objects_free(struct device *device);

/* buffers.c: forgets the command buffers of a pool. */
void buffers_forget(struct object *pool);

#pragma GCC visibility pop

#define OBJECT_ADD(device, type, handle) \
	object_add(device, VK_OBJECT_TYPE_##type, (uint64_t)(handle))
#define OBJECT_FIND(device, type, handle) \
	object_find(device, VK_OBJECT_TYPE_##type, (uint64_t)(handle))
#define OBJECT_REMOVE(device, type, handle) \
	object_remove(device, VK_OBJECT_TYPE_##type, (uint64_t)(handle))

/* Defines the hook `function` for vkDestroy<Name>. */
#define DESTRUCTOR(function, Name, TYPE) \
	static void function(VkDevice handle, Vk##Name object, \
			     const VkAllocationCallbacks *allocator) \
	{ \
		struct device *device = device_of(handle); \
\
		OBJECT_REMOVE(device, TYPE, object); \
		device->next.Destroy##Name(handle, object, allocator); \
	}

#endif
