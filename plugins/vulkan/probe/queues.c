/* Gives each queue a track, when the program first asks for it. */
#include "couriers.h"
#include "labels.h"

#include <stdio.h>

static struct handles by_handle;

struct queue *queue_of(VkQueue handle)
{
	return (struct queue *)handles_get(&by_handle, handle);
}

static void add_queue(struct device *device, VkQueue handle, uint32_t family, uint32_t index)
{
	char name[64];

	if (device->number > 1)
		snprintf(name, sizeof(name), "queue %u.%u of VkDevice %u", family, index,
			 device->number);
	else
		snprintf(name, sizeof(name), "queue %u.%u", family, index);
	pthread_mutex_lock(&device->lock);

	struct queue *queue = handle && !queue_of(handle) ? malloc(sizeof(*queue)) : NULL;

	if (queue) {
		*queue = (struct queue){handle,
					device,
					device->queues,
					family,
					recorder->track(device->id, name),
					PTHREAD_MUTEX_INITIALIZER};
		device->queues = queue;
		handles_set(&by_handle, handle, (uintptr_t)queue);
	}
	pthread_mutex_unlock(&device->lock);
}

static void get_queue(VkDevice handle, uint32_t family, uint32_t index, VkQueue *queue)
{
	struct device *device = device_of(handle);

	device->next.GetDeviceQueue(handle, family, index, queue);
	add_queue(device, *queue, family, index);
}

static void get_queue2(VkDevice handle, const VkDeviceQueueInfo2 *info, VkQueue *queue)
{
	struct device *device = device_of(handle);

	device->next.GetDeviceQueue2(handle, info, queue);
	add_queue(device, *queue, info->queueFamilyIndex, info->queueIndex);
}

void queues_free(struct device *device)
{
	while (device->queues) {
		struct queue *queue = device->queues;

		device->queues = queue->older;
		handles_set(&by_handle, queue->handle, 0);
		couriers_free(queue);
		labels_free(queue);
		free(queue);
	}
}

const struct functions queue_hooks = {
	.GetDeviceQueue = get_queue,
	.GetDeviceQueue2 = get_queue2,
};
