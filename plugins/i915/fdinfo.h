/* The text of /proc/PID/fdinfo/FD for a DRM client, in the forms of i915, xe and amdgpu. */
#ifndef I915_FDINFO_H
#define I915_FDINFO_H

#include "i915.h"

#define FDINFO_ITEMS 16

struct fdinfo_engine {
	char name[NAME_SIZE];
	uint64_t busy; /* ns, or cycles if `in_cycles` */
	uint64_t cycles; /* that have passed on the GPU */
	uint64_t capacity; /* how many engines of the class there are */
	bool in_cycles;
};

struct fdinfo_region {
	char name[NAME_SIZE];
	uint64_t bytes; /* resident, or else allocated */
	bool resident;
};

struct fdinfo {
	char driver[NAME_SIZE], address[NAME_SIZE];
	uint64_t client;
	size_t engine_count, region_count;
	struct fdinfo_engine engines[FDINFO_ITEMS];
	struct fdinfo_region regions[FDINFO_ITEMS];
};

/* False unless the text names a driver and a client. Lines that it cannot use are skipped. */
bool fdinfo_parse(struct fdinfo *info, const char *text);

#endif
