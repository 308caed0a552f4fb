/* The texel blocks of formats, from the specification's table of compatible formats. */
#include "formats.h"

#include "guest/macros.h"

struct texel_block {
	uint8_t bytes, width, height;
};

#define RUN(first, last, ...) \
	{ \
		VK_FORMAT_##first, VK_FORMAT_##last, \
		{ \
			__VA_ARGS__ \
		} \
	}

/* Formats that are numbered in a row. Those of depth have the size of their depth alone. */
static const struct {
	VkFormat first, last;
	struct texel_block block;
} runs[] = {
	RUN(R4G4_UNORM_PACK8, R4G4_UNORM_PACK8, 1, 1, 1),
	RUN(R4G4B4A4_UNORM_PACK16, A1R5G5B5_UNORM_PACK16, 2, 1, 1),
	RUN(R8_UNORM, R8_SRGB, 1, 1, 1),
	RUN(R8G8_UNORM, R8G8_SRGB, 2, 1, 1),
	RUN(R8G8B8_UNORM, B8G8R8_SRGB, 3, 1, 1),
	RUN(R8G8B8A8_UNORM, A2B10G10R10_SINT_PACK32, 4, 1, 1),
	RUN(R16_UNORM, R16_SFLOAT, 2, 1, 1),
	RUN(R16G16_UNORM, R16G16_SFLOAT, 4, 1, 1),
	RUN(R16G16B16_UNORM, R16G16B16_SFLOAT, 6, 1, 1),
	RUN(R16G16B16A16_UNORM, R16G16B16A16_SFLOAT, 8, 1, 1),
	RUN(R32_UINT, R32_SFLOAT, 4, 1, 1),
	RUN(R32G32_UINT, R32G32_SFLOAT, 8, 1, 1),
	RUN(R32G32B32_UINT, R32G32B32_SFLOAT, 12, 1, 1),
	RUN(R32G32B32A32_UINT, R32G32B32A32_SFLOAT, 16, 1, 1),
	RUN(R64_UINT, R64_SFLOAT, 8, 1, 1),
	RUN(R64G64_UINT, R64G64_SFLOAT, 16, 1, 1),
	RUN(R64G64B64_UINT, R64G64B64_SFLOAT, 24, 1, 1),
	RUN(R64G64B64A64_UINT, R64G64B64A64_SFLOAT, 32, 1, 1),
	RUN(B10G11R11_UFLOAT_PACK32, E5B9G9R9_UFLOAT_PACK32, 4, 1, 1),
	RUN(D16_UNORM, D16_UNORM, 2, 1, 1),
	RUN(X8_D24_UNORM_PACK32, D32_SFLOAT, 4, 1, 1),
	RUN(D16_UNORM_S8_UINT, D16_UNORM_S8_UINT, 2, 1, 1),
	RUN(D24_UNORM_S8_UINT, D32_SFLOAT_S8_UINT, 4, 1, 1),
	RUN(BC1_RGB_UNORM_BLOCK, BC1_RGBA_SRGB_BLOCK, 8, 4, 4),
	RUN(BC2_UNORM_BLOCK, BC3_SRGB_BLOCK, 16, 4, 4),
	RUN(BC4_UNORM_BLOCK, BC4_SNORM_BLOCK, 8, 4, 4),
	RUN(BC5_UNORM_BLOCK, BC7_SRGB_BLOCK, 16, 4, 4),
	RUN(ETC2_R8G8B8_UNORM_BLOCK, ETC2_R8G8B8A1_SRGB_BLOCK, 8, 4, 4),
	RUN(ETC2_R8G8B8A8_UNORM_BLOCK, ETC2_R8G8B8A8_SRGB_BLOCK, 16, 4, 4),
	RUN(EAC_R11_UNORM_BLOCK, EAC_R11_SNORM_BLOCK, 8, 4, 4),
	RUN(EAC_R11G11_UNORM_BLOCK, EAC_R11G11_SNORM_BLOCK, 16, 4, 4),
	RUN(A4R4G4B4_UNORM_PACK16, A4B4G4R4_UNORM_PACK16, 2, 1, 1),
	RUN(G8B8G8R8_422_UNORM, B8G8R8G8_422_UNORM, 4, 2, 1),
	RUN(R10X6_UNORM_PACK16, R10X6_UNORM_PACK16, 2, 1, 1),
	RUN(R10X6G10X6_UNORM_2PACK16, R10X6G10X6_UNORM_2PACK16, 4, 1, 1),
	RUN(R12X4_UNORM_PACK16, R12X4_UNORM_PACK16, 2, 1, 1),
	RUN(R12X4G12X4_UNORM_2PACK16, R12X4G12X4_UNORM_2PACK16, 4, 1, 1),
};

/* The blocks of ASTC, in the order of its formats. */
static const uint8_t astc[][2] = {{4, 4}, {5, 4},  {5, 5},  {6, 5},  {6, 6},   {8, 5},	 {8, 6},
				  {8, 8}, {10, 5}, {10, 6}, {10, 8}, {10, 10}, {12, 10}, {12, 12}};

/* Each depth has five planar formats in a row. The second and the fourth have two planes. */
static const VkFormat planar_runs[] = {
	VK_FORMAT_G8_B8_R8_3PLANE_420_UNORM,
	VK_FORMAT_G10X6_B10X6_R10X6_3PLANE_420_UNORM_3PACK16,
	VK_FORMAT_G12X4_B12X4_R12X4_3PLANE_420_UNORM_3PACK16,
	VK_FORMAT_G16_B16_R16_3PLANE_420_UNORM,
};

static uint8_t plane_texel_bytes(VkFormat format, bool second)
{
	const uint32_t full = (uint32_t)format - VK_FORMAT_G8_B8R8_2PLANE_444_UNORM;

	if (full < LENGTH(planar_runs))
		return (uint8_t)((full ? 2 : 1) * (second ? 2 : 1));
	for (size_t depth = 0; depth < LENGTH(planar_runs); depth++) {
		const uint32_t place = (uint32_t)format - planar_runs[depth];

		if (place < 5)
			return (uint8_t)((depth ? 2 : 1) * (second && place % 2 ? 2 : 1));
	}
	return 0;
}

static struct texel_block block_of(VkFormat format, VkImageAspectFlags aspects)
{
	const uint8_t stencil = (aspects & VK_IMAGE_ASPECT_STENCIL_BIT) != 0;
	const uint32_t fixed = ((uint32_t)format - VK_FORMAT_ASTC_4x4_UNORM_BLOCK) / 2;
	const uint32_t shape =
		fixed < LENGTH(astc) ? fixed : (uint32_t)format - VK_FORMAT_ASTC_4x4_SFLOAT_BLOCK;

	if (aspects == VK_IMAGE_ASPECT_STENCIL_BIT)
		return (struct texel_block){1, 1, 1};
	if (shape < LENGTH(astc))
		return (struct texel_block){16, astc[shape][0], astc[shape][1]};
	for (size_t i = 0; i < LENGTH(runs); i++) {
		if (format >= runs[i].first && format <= runs[i].last)
			return (struct texel_block){(uint8_t)(runs[i].block.bytes + stencil),
						    runs[i].block.width, runs[i].block.height};
	}
	return (struct texel_block){
		plane_texel_bytes(format, aspects == VK_IMAGE_ASPECT_PLANE_1_BIT), 1, 1};
}

static uint32_t or_the_rest(uint32_t count, uint32_t first, uint32_t all)
{
	return count == VK_REMAINING_ARRAY_LAYERS ? all - MIN(first, all) : count;
}

uint64_t image_region_bytes(const struct image *image, const VkImageSubresourceLayers *layers,
			    VkExtent3D extent)
{
	const struct texel_block block = block_of(image->format, layers->aspectMask);
	const uint64_t across = ((uint64_t)extent.width + block.width - 1) / block.width;
	const uint64_t down = ((uint64_t)extent.height + block.height - 1) / block.height;
	const uint32_t count =
		or_the_rest(layers->layerCount, layers->baseArrayLayer, image->layers);

	/* A copy from layers to the slices of a volume gives their number twice. */
	return across * down * MAX(extent.depth, count) * block.bytes;
}

uint64_t image_range_bytes(const struct image *image, const VkImageSubresourceRange *range)
{
	const VkImageSubresourceLayers layers = {range->aspectMask, 0, range->baseArrayLayer,
						 range->layerCount};
	const uint32_t levels = or_the_rest(range->levelCount, range->baseMipLevel, image->levels);
	uint64_t bytes = 0;

	for (uint32_t level = range->baseMipLevel; level < MIN(range->baseMipLevel + levels, 32);
	     level++)
		bytes += image_region_bytes(image, &layers,
					    (VkExtent3D){MAX(image->extent.width >> level, 1),
							 MAX(image->extent.height >> level, 1),
							 MAX(image->extent.depth >> level, 1)});
	return bytes;
}
