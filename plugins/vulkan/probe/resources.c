/* Follows memory, buffers and images, from which a copy gets its direction and its bytes. */
#include "objects.h"

static VkResult allocate(VkDevice handle, const VkMemoryAllocateInfo *info,
			 const VkAllocationCallbacks *allocator, VkDeviceMemory *memory)
{
	struct device *device = device_of(handle);
	const VkMemoryType *types = device->traits.memory.memoryTypes;
	struct call call;

	call_begin(&call, CALL_AllocateMemory);

	const VkResult result =
		call_end_with(&call, device->next.AllocateMemory(handle, info, allocator, memory),
			      (struct gpuprof_entry){.bytes = info->allocationSize});
	struct object *object =
		result == VK_SUCCESS ? OBJECT_ADD(device, DEVICE_MEMORY, *memory) : NULL;

	if (object) {
		object->memory.flags =
			types[info->memoryTypeIndex % VK_MAX_MEMORY_TYPES].propertyFlags;
		object->memory.mapped =
			chain_find(info->pNext,
				   VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT) != NULL;
	}
	return result;
}

static void free_memory(VkDevice handle, VkDeviceMemory memory,
			const VkAllocationCallbacks *allocator)
{
	struct device *device = device_of(handle);
	struct call call;

	OBJECT_REMOVE(device, DEVICE_MEMORY, memory);
	call_begin(&call, CALL_FreeMemory);
	device->next.FreeMemory(handle, memory, allocator);
	call_end(&call, VK_SUCCESS);
}

static VkResult map(VkDevice handle, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size,
		    VkMemoryMapFlags flags, void **address)
{
	struct device *device = device_of(handle);
	struct object *object = OBJECT_FIND(device, DEVICE_MEMORY, memory);
	struct call call;

	if (object)
		object->memory.mapped = true;
	call_begin(&call, CALL_MapMemory);
	return call_end(&call,
			device->next.MapMemory(handle, memory, offset, size, flags, address));
}

static VkResult create_buffer(VkDevice handle, const VkBufferCreateInfo *info,
			      const VkAllocationCallbacks *allocator, VkBuffer *buffer)
{
	struct device *device = device_of(handle);
	struct call call;

	call_begin(&call, CALL_CreateBuffer);

	const VkResult result =
		call_end(&call, device->next.CreateBuffer(handle, info, allocator, buffer));
	struct object *object = result == VK_SUCCESS ? OBJECT_ADD(device, BUFFER, *buffer) : NULL;

	if (object) {
		object->buffer.size = info->size;
		object->buffer.usage = info->usage;
	}
	return result;
}

static void note_binding(struct device *device, VkBuffer buffer, VkDeviceMemory memory)
{
	struct object *object = OBJECT_FIND(device, BUFFER, buffer);

	if (object)
		object->buffer.memory = memory;
}

static VkResult bind(VkDevice handle, VkBuffer buffer, VkDeviceMemory memory, VkDeviceSize offset)
{
	struct device *device = device_of(handle);

	note_binding(device, buffer, memory);
	return device->next.BindBufferMemory(handle, buffer, memory, offset);
}

#define BIND_SEVERAL(function, name) \
	static VkResult function(VkDevice handle, uint32_t count, \
				 const VkBindBufferMemoryInfo *infos) \
	{ \
		struct device *device = device_of(handle); \
\
		for (uint32_t i = 0; i < count; i++) \
			note_binding(device, infos[i].buffer, infos[i].memory); \
		return device->next.name(handle, count, infos); \
	}
BIND_SEVERAL(bind2, BindBufferMemory2)
BIND_SEVERAL(bind2_khr, BindBufferMemory2KHR)

static VkResult create_image(VkDevice handle, const VkImageCreateInfo *info,
			     const VkAllocationCallbacks *allocator, VkImage *image)
{
	struct device *device = device_of(handle);
	struct call call;

	call_begin(&call, CALL_CreateImage);

	const VkResult result =
		call_end(&call, device->next.CreateImage(handle, info, allocator, image));
	struct object *object = result == VK_SUCCESS ? OBJECT_ADD(device, IMAGE, *image) : NULL;

	if (object)
		object->image = (struct image){info->format, info->extent, info->mipLevels,
					       info->arrayLayers};
	return result;
}

static VkResult create_swapchain(VkDevice handle, const VkSwapchainCreateInfoKHR *info,
				 const VkAllocationCallbacks *allocator, VkSwapchainKHR *swapchain)
{
	struct device *device = device_of(handle);
	const VkExtent3D extent = {info->imageExtent.width, info->imageExtent.height, 1};
	struct call call;

	call_begin(&call, CALL_CreateSwapchainKHR);

	const VkResult result = call_end(
		&call, device->next.CreateSwapchainKHR(handle, info, allocator, swapchain));
	struct object *object =
		result == VK_SUCCESS ? OBJECT_ADD(device, SWAPCHAIN_KHR, *swapchain) : NULL;

	if (object)
		object->image =
			(struct image){info->imageFormat, extent, 1, info->imageArrayLayers};
	return result;
}

/* The entries of these images last until their handles are used again, or the device ends. */
static VkResult get_swapchain_images(VkDevice handle, VkSwapchainKHR swapchain, uint32_t *count,
				     VkImage *images)
{
	struct device *device = device_of(handle);
	const struct object *owner = OBJECT_FIND(device, SWAPCHAIN_KHR, swapchain);
	const VkResult result =
		device->next.GetSwapchainImagesKHR(handle, swapchain, count, images);

	for (uint32_t i = 0; owner && images && result >= 0 && i < *count; i++) {
		struct object *object = OBJECT_FIND(device, IMAGE, images[i]);

		if (object || (object = OBJECT_ADD(device, IMAGE, images[i])))
			object->image = owner->image;
	}
	return result;
}

DESTRUCTOR(destroy_buffer, Buffer, BUFFER)
DESTRUCTOR(destroy_image, Image, IMAGE)
DESTRUCTOR(destroy_swapchain, SwapchainKHR, SWAPCHAIN_KHR)

const struct functions resource_hooks = {
	.AllocateMemory = allocate,
	.FreeMemory = free_memory,
	.MapMemory = map,
	.CreateBuffer = create_buffer,
	.BindBufferMemory = bind,
	.BindBufferMemory2 = bind2,
	.BindBufferMemory2KHR = bind2_khr,
	.CreateImage = create_image,
	.CreateSwapchainKHR = create_swapchain,
	.GetSwapchainImagesKHR = get_swapchain_images,
	.DestroyBuffer = destroy_buffer,
	.DestroyImage = destroy_image,
	.DestroySwapchainKHR = destroy_swapchain,
};
