/* The sizes of parts of images. */
#ifndef PROBE_FORMATS_H
#define PROBE_FORMATS_H

#include "../backend.h"

struct image {
	VkFormat format;
	VkExtent3D extent;
	uint32_t levels, layers;
};

#pragma GCC visibility push(hidden)

/* As tightly packed in a buffer. They are 0 for a format that is not known. */
uint64_t image_region_bytes(const struct image *image, const VkImageSubresourceLayers *layers,
			    VkExtent3D extent);
uint64_t image_range_bytes(const struct image *image, const VkImageSubresourceRange *range);

#pragma GCC visibility pop

#endif
