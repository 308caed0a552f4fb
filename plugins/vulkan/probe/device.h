/* What the layer keeps for each of the program's devices and queues. */
#ifndef PROBE_DEVICE_H
#define PROBE_DEVICE_H

#include "guest/clock.h"
#include "guest/clock_map.h"
#include "probe.h"

#include <pthread.h>
#include <vulkan/vk_layer.h>

struct instance {
	VkInstance handle;
	PFN_vkGetInstanceProcAddr find;
	PFN_vkDestroyInstance destroy;
	struct inquiry inquiry;
};

struct device {
	VkDevice handle;
	PFN_vkGetDeviceProcAddr find;
	PFN_vkSetDeviceLoaderData adopt;
	struct functions next;
	struct traits traits; /* less what could not be enabled */
	bool hides_reset, hides_calibration; /* it was the layer that enabled the extension */
	bool grouped; /* of several physical devices, each with its own queries */
	uint32_t id; /* the recorder's */
	uint32_t number; /* among the process's devices on the same card, from 1 */
	struct device *older; /* under devices_lock */

	pthread_rwlock_t objects_lock;
	void *objects;

	pthread_mutex_t timers_lock;
	struct slab *slabs;
	struct block *spare_blocks[MAX_FAMILIES][READBACK_COPY + 1];

	pthread_mutex_t lock; /* over the rest, and the executions of its queues */
	struct queue *queues;
	struct clock_pair calibration;
	int64_t calibrated_ns; /* when that was last tried */
	_Atomic bool lost;
};

struct queue {
	VkQueue handle;
	struct device *device;
	struct queue *older;
	uint32_t family, track;

	/* Over this group. Only an internally synchronised queue is used by two threads at once. */
	pthread_mutex_t lock;
	VEC(char *) buffer_labels; /* those that its command buffers have left open */
	size_t labels_dropped; /* open inside those, and not kept */
	struct queue_label *label; /* the innermost of its own */
	size_t label_depth; /* of those, kept or not */
	struct courier *couriers, *last_courier; /* oldest first */
	uint64_t submitted; /* the serial number of the latest execution */

	/* Under the device's lock. */
	struct execution *first, *last;
	struct clock_pair anchor; /* a recent timestamp, and its time before the map's offset */
	struct clock_map map;
	int64_t calibration_ns; /* of the calibration that the anchor stems from */
	uint64_t last_end; /* in ticks */
	int64_t last_end_ns;
};

#pragma GCC visibility push(hidden)

/* device.c */
extern pthread_mutex_t devices_lock;
extern struct device *devices;
/* Of a device, a queue or a command buffer. */
struct device *device_of(const void *handle);
VkResult device_create(const struct instance *instance, VkPhysicalDevice physical,
		       const VkDeviceCreateInfo *info, const VkAllocationCallbacks *allocator,
		       VkDevice *handle);
void device_destroy(VkDevice handle, const VkAllocationCallbacks *allocator);

/* queues.c. NULL if there was no memory for it. */
struct queue *queue_of(VkQueue handle);
void queues_free(struct device *device);

/* watcher.c. It gives up after a second: a signal handler may call exit() with the lock held. */
bool lock_patiently(pthread_mutex_t *lock);
/* Call it under devices_lock, once a device has been added. */
void watcher_start(void);

#pragma GCC visibility pop

#endif
