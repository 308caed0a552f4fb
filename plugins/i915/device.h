/* The DRM devices of this machine. Finding them opens none, so a sleeping GPU sleeps on. */
#ifndef I915_DEVICE_H
#define I915_DEVICE_H

#include "i915.h"
#include "platform.h"

#define MAX_DEVICES 64
#define NODE_SIZE 64

struct device {
	char address[16]; /* on the PCI bus, as 0000:00:02.0; empty on another bus */
	char driver[NAME_SIZE], name[2 * NAME_SIZE];
	char key[256];
	char render[NODE_SIZE], primary[NODE_SIZE]; /* paths; either may be empty */
	uint32_t chip;
	const struct platform *platform; /* NULL if it is not known */
	bool chosen;
};

struct devices {
	struct device at[MAX_DEVICES];
	size_t count;
};

void devices_find(struct devices *devices);
/* Fails unless one of them is supported. */
int devices_require_one(const struct devices *devices, struct fault *fault);
/* Marks those that `[i915] device` chooses. Fails if none is left to work with. */
int devices_choose(struct devices *devices, const struct gpuprof_host *host, struct fault *fault);
/* The chosen one for what takes a single device: the first under i915, if any is. */
struct device *devices_first(struct devices *devices);

const char *device_node(const struct device *device);
/* Its folder in sysfs. */
bool device_folder(const struct device *device, char folder[NODE_SIZE]);
bool device_is_i915(const struct device *device);
/* Whether its driver is one whose fdinfo is read. */
bool device_is_supported(const struct device *device);

static inline uint32_t device_track(const struct device *device,
				    const struct gpuprof_recorder *recorder, const char *name)
{
	return recorder->track(recorder->device(device->key, device->name), name);
}

#endif
