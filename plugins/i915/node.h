/* An open i915 device. */
#ifndef I915_NODE_H
#define I915_NODE_H

#include "device.h"

struct node {
	const struct device *device;
	const char *path;
	int fd;
	uint32_t eus, oa_hz, engine_hz, perf_revision; /* 0 if they are not known */
};

int node_open(struct node *node, const struct device *device, struct fault *fault);
void node_close(const struct node *node);

#endif
