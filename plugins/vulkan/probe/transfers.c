/* Copies and fills: their bytes, and which way they go. */
#include "objects.h"
#include "recording.h"

enum direction {
	D2D,
	H2D,
	D2H,
	H2H,
	FILL,
	DIRECTIONS
};

/* How surely a resource is the host's. Images are always taken to be the device's. */
enum hostness {
	OF_DEVICE = 0,
	MAPPED = 1,
	STAGING = 2, /* it can do nothing but be copied. This adds to MAPPED */
	OF_HOST = 4,
};

/* Where all memory is the device's as well, the use of a buffer has to tell. */
static uint32_t hostness_of(struct device *device, VkBuffer handle)
{
	const VkBufferUsageFlags copying =
		VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
	const struct object *buffer = handle ? OBJECT_FIND(device, BUFFER, handle) : NULL;
	const struct object *memory =
		buffer ? OBJECT_FIND(device, DEVICE_MEMORY, buffer->buffer.memory) : NULL;

	if (!memory)
		return OF_DEVICE;
	if (!(memory->memory.flags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT))
		return OF_HOST;
	if (!(memory->memory.flags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) ||
	    device->traits.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU)
		return OF_DEVICE;
	return (memory->memory.mapped ? MAPPED : 0U) +
	       (buffer->buffer.usage && !(buffer->buffer.usage & ~copying) ? STAGING : 0U);
}

static struct command transfer(enum call_number number, enum direction direction, uint64_t bytes)
{
	static const char *const categories[DIRECTIONS] = {
		GPUPROF_CATEGORY_D2D, GPUPROF_CATEGORY_H2D, GPUPROF_CATEGORY_D2H, "h2h", "fill"};
	static _Atomic uint32_t labels[CALL_COUNT][DIRECTIONS];
	_Atomic uint32_t *label = &labels[number][direction];

	if (!*label)
		*label = recorder->label(BACKEND, categories[direction], call_names[number]);
	return (struct command){*label, .pinned = direction == H2D || direction == D2H,
				.bytes = bytes};
}

/* An image's side is VK_NULL_HANDLE. */
static struct command copy(struct device *device, enum call_number number, VkBuffer source,
			   VkBuffer target, uint64_t bytes)
{
	const uint32_t from = hostness_of(device, source), to = hostness_of(device, target);

	return transfer(number,
			from > to	  ? H2D
			: from < to	  ? D2H
			: from == OF_HOST ? H2H
					  : D2D,
			bytes);
}

static const struct image *image_of(VkCommandBuffer handle, VkImage image)
{
	static const struct image unknown;
	const struct object *object = OBJECT_FIND(device_of(handle), IMAGE, image);

	return object ? &object->image : &unknown;
}

static VkExtent3D extent_between(const VkOffset3D corners[2])
{
	return (VkExtent3D){(uint32_t)abs(corners[1].x - corners[0].x),
			    (uint32_t)abs(corners[1].y - corners[0].y),
			    (uint32_t)abs(corners[1].z - corners[0].z)};
}

/* These serve both forms of each command, whose regions have members of the same names. */
#define SUM(count, term) \
	uint64_t bytes = 0; \
\
	for (uint32_t i = 0; i < (count); i++) \
	bytes += (term)
#define SUM_BUFFER(count, regions) SUM(count, (regions)[i].size)
#define SUM_IMAGE(which, count, regions, layers, extent) \
	const struct image *const measured = image_of(handle, which); \
	SUM(count, image_region_bytes(measured, &(regions)[i].layers, (regions)[i].extent))
#define SUM_BLIT(which, count, regions) \
	const struct image *const measured = image_of(handle, which); \
	SUM(count, image_region_bytes(measured, &(regions)[i].dstSubresource, \
				      extent_between((regions)[i].dstOffsets)))
#define RECORD_COPY(name, source, target, ...) \
	RECORD_COMMAND(name, copy(device, CALL_##name, source, target, bytes), handle, __VA_ARGS__)
#define AN_IMAGE VK_NULL_HANDLE

static void copy_buffer(VkCommandBuffer handle, VkBuffer source, VkBuffer target, uint32_t count,
			const VkBufferCopy *regions)
{
	SUM_BUFFER(count, regions);
	RECORD_COPY(CmdCopyBuffer, source, target, source, target, count, regions);
}

static void copy_to_image(VkCommandBuffer handle, VkBuffer source, VkImage target,
			  VkImageLayout layout, uint32_t count, const VkBufferImageCopy *regions)
{
	SUM_IMAGE(target, count, regions, imageSubresource, imageExtent);
	RECORD_COPY(CmdCopyBufferToImage, source, AN_IMAGE, source, target, layout, count, regions);
}

static void copy_to_buffer(VkCommandBuffer handle, VkImage source, VkImageLayout layout,
			   VkBuffer target, uint32_t count, const VkBufferImageCopy *regions)
{
	SUM_IMAGE(source, count, regions, imageSubresource, imageExtent);
	RECORD_COPY(CmdCopyImageToBuffer, AN_IMAGE, target, source, layout, target, count, regions);
}

#define BETWEEN_IMAGES(function, name, Region) \
	static void function(VkCommandBuffer handle, VkImage source, VkImageLayout from, \
			     VkImage target, VkImageLayout to, uint32_t count, \
			     const Region *regions) \
	{ \
		SUM_IMAGE(source, count, regions, srcSubresource, extent); \
		RECORD_COPY(name, AN_IMAGE, AN_IMAGE, source, from, target, to, count, regions); \
	}
BETWEEN_IMAGES(copy_image, CmdCopyImage, VkImageCopy)
BETWEEN_IMAGES(resolve, CmdResolveImage, VkImageResolve)

static void blit(VkCommandBuffer handle, VkImage source, VkImageLayout from, VkImage target,
		 VkImageLayout to, uint32_t count, const VkImageBlit *regions, VkFilter filter)
{
	SUM_BLIT(target, count, regions);
	RECORD_COPY(CmdBlitImage, AN_IMAGE, AN_IMAGE, source, from, target, to, count, regions,
		    filter);
}

/* Defines the hooks of vkCmd<Name>2 and of its alias. */
#define SECOND_FORM(function, Name, sum, source, target) \
	static void function##2(VkCommandBuffer handle, const Vk##Name##Info2 *info) \
	{ \
		sum; \
		RECORD_COPY(Cmd##Name##2, source, target, info); \
	} \
	static void function##2_khr(VkCommandBuffer handle, const Vk##Name##Info2 *info) \
	{ \
		sum; \
		RECORD_COPY(Cmd##Name##2KHR, source, target, info); \
	}
#define SUM_INFO(image, layers, extent) \
	SUM_IMAGE(info->image, info->regionCount, info->pRegions, layers, extent)

SECOND_FORM(copy_buffer, CopyBuffer, SUM_BUFFER(info->regionCount, info->pRegions), info->srcBuffer,
	    info->dstBuffer)
SECOND_FORM(copy_to_image, CopyBufferToImage, SUM_INFO(dstImage, imageSubresource, imageExtent),
	    info->srcBuffer, AN_IMAGE)
SECOND_FORM(copy_to_buffer, CopyImageToBuffer, SUM_INFO(srcImage, imageSubresource, imageExtent),
	    AN_IMAGE, info->dstBuffer)
SECOND_FORM(copy_image, CopyImage, SUM_INFO(srcImage, srcSubresource, extent), AN_IMAGE, AN_IMAGE)
SECOND_FORM(resolve, ResolveImage, SUM_INFO(srcImage, srcSubresource, extent), AN_IMAGE, AN_IMAGE)
SECOND_FORM(blit, BlitImage, SUM_BLIT(info->dstImage, info->regionCount, info->pRegions), AN_IMAGE,
	    AN_IMAGE)

static void update_buffer(VkCommandBuffer handle, VkBuffer target, VkDeviceSize offset,
			  VkDeviceSize size, const void *data)
{
	RECORD_COMMAND(CmdUpdateBuffer, transfer(CALL_CmdUpdateBuffer, H2D, size), handle, target,
		       offset, size, data);
}

static void fill_buffer(VkCommandBuffer handle, VkBuffer target, VkDeviceSize offset,
			VkDeviceSize size, uint32_t value)
{
	const struct object *object = OBJECT_FIND(device_of(handle), BUFFER, target);
	const uint64_t rest = object ? (object->buffer.size - offset) & ~UINT64_C(3) : 0;

	RECORD_COMMAND(CmdFillBuffer,
		       transfer(CALL_CmdFillBuffer, FILL, size == VK_WHOLE_SIZE ? rest : size),
		       handle, target, offset, size, value);
}

#define CLEAR(function, name, Value) \
	static void function(VkCommandBuffer handle, VkImage image, VkImageLayout layout, \
			     const Value *value, uint32_t count, \
			     const VkImageSubresourceRange *ranges) \
	{ \
		SUM(count, image_range_bytes(image_of(handle, image), &ranges[i])); \
		RECORD_COMMAND(name, transfer(CALL_##name, FILL, bytes), handle, image, layout, \
			       value, count, ranges); \
	}
CLEAR(clear_colour, CmdClearColorImage, VkClearColorValue)
CLEAR(clear_depth, CmdClearDepthStencilImage, VkClearDepthStencilValue)

#define ALL_FORMS(Name, function) \
	.Cmd##Name = (function), .Cmd##Name##2 = function##2, .Cmd##Name##2KHR = function##2_khr

const struct functions transfer_hooks = {
	ALL_FORMS(CopyBuffer, copy_buffer),
	ALL_FORMS(CopyBufferToImage, copy_to_image),
	ALL_FORMS(CopyImageToBuffer, copy_to_buffer),
	ALL_FORMS(CopyImage, copy_image),
	ALL_FORMS(ResolveImage, resolve),
	ALL_FORMS(BlitImage, blit),
	.CmdUpdateBuffer = update_buffer,
	.CmdFillBuffer = fill_buffer,
	.CmdClearColorImage = clear_colour,
	.CmdClearDepthStencilImage = clear_depth,
};
