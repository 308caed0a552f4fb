/* What a PCI device id says of an Intel GPU. */
#ifndef I915_PLATFORM_H
#define I915_PLATFORM_H

#include "oa/sets.h"

/* The numbers are the kernel's, from enum drm_i915_oa_format. */
enum oa_layout {
	OA_LAYOUT_NONE = 0,
	OA_LAYOUT_HASWELL = 5,
	OA_LAYOUT_GEN8 = 10,
	OA_LAYOUT_DG2 = 12,
};

struct platform {
	const char *name, *generation;
	enum oa_layout layout;
	uint32_t threads; /* that an EU holds */
	uint32_t timestamp_hz; /* for kernels that do not say; 0 if it varies */
	const struct oa_set *set;
};

/* NULL for an id that is not known. */
const struct platform *platform_of(uint32_t chip);

#endif
