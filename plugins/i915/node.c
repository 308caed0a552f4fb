/* Opens an i915 device node, and asks it for its parameters. */
#include "node.h"

#include <errno.h>
#include <fcntl.h>
#include <i915_drm.h>
#include <string.h>
#include <unistd.h>
#include <xf86drm.h>

/* libdrm 2.4.114 lacks it. */
#define PARAM_OA_TIMESTAMP_FREQUENCY 57

static uint32_t parameter(int fd, int32_t which)
{
	int value = 0;
	struct drm_i915_getparam request = {.param = which, .value = &value};

	return drmIoctl(fd, DRM_IOCTL_I915_GETPARAM, &request) == 0 && value > 0 ? (uint32_t)value
										 : 0;
}

static uint32_t count_eus_in_topology(int fd)
{
	union {
		struct drm_i915_query_topology_info head;
		uint8_t bytes[4096];
	} topology = {.bytes = {0}};
	struct drm_i915_query_item item = {.query_id = DRM_I915_QUERY_TOPOLOGY_INFO,
					   .length = sizeof(topology),
					   .data_ptr = (uintptr_t)&topology};
	struct drm_i915_query query = {.num_items = 1, .items_ptr = (uintptr_t)&item};
	uint32_t eus = 0;

	if (drmIoctl(fd, DRM_IOCTL_I915_QUERY, &query) != 0 || item.length <= 0)
		return 0;
	/* The masks of the EUs come last. */
	for (size_t i = sizeof(topology.head) + topology.head.eu_offset; i < (size_t)item.length;
	     i++)
		eus += (uint32_t)__builtin_popcount(topology.bytes[i]);
	return eus;
}

static void read_parameters(struct node *node)
{
	const struct platform *platform = node->device->platform;

	node->eus = parameter(node->fd, I915_PARAM_EU_TOTAL);
	if (!node->eus)
		node->eus = count_eus_in_topology(node->fd);
	node->perf_revision = parameter(node->fd, I915_PARAM_PERF_REVISION);
	node->engine_hz = parameter(node->fd, I915_PARAM_CS_TIMESTAMP_FREQUENCY);
	if (!node->engine_hz && platform)
		node->engine_hz = platform->timestamp_hz;
	node->oa_hz = parameter(node->fd, PARAM_OA_TIMESTAMP_FREQUENCY);
	if (!node->oa_hz)
		node->oa_hz = node->engine_hz;
}

static bool answers_as_i915(int fd)
{
	drmVersion *version = drmGetVersion(fd);
	const bool is_i915 = version && version->name && strcmp(version->name, "i915") == 0;

	drmFreeVersion(version);
	return is_i915;
}

static int open_either(struct node *node, struct fault *fault)
{
	const char *const paths[] = {node->device->render, node->device->primary};
	const char *first = *paths[0] ? paths[0] : paths[1];
	int error = 0;

	for (size_t i = 0; i < LENGTH(paths); i++) {
		if (!*paths[i])
			continue;
		node->path = paths[i];
		node->fd = open(node->path, O_RDWR | O_CLOEXEC);
		if (node->fd >= 0)
			return 0;
		error = error ? error : errno;
	}
	return FAULT(fault, error, "cannot open %s: %s; %s", first, strerror(error),
		     error == EACCES || error == EPERM
			     ? "join the group that owns it, usually render, and log in again"
			     : "see dmesg for what the driver says");
}

int node_open(struct node *node, const struct device *device, struct fault *fault)
{
	*node = (struct node){.device = device, .fd = -1};
	if (!device_is_i915(device))
		return FAULT(fault, ENODEV,
			     "%s has the driver %s, and gpuprof has OA counters and the PMU only "
			     "under i915; engine load and memory work without them",
			     device->name, device->driver);

	const int status = open_either(node, fault);

	if (status)
		return status;
	if (!answers_as_i915(node->fd)) {
		node_close(node);
		return FAULT(fault, ENODEV,
			     "%s does not answer as i915, which sysfs says it is; in a container, "
			     "pass the device in under its own name",
			     node->path);
	}
	read_parameters(node);
	return 0;
}

void node_close(const struct node *node)
{
	close(node->fd);
}
