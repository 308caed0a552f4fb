/* Makes couriers, and uses the oldest again once its fence has been signalled. */
#include "couriers.h"

#include "guest/vec.h"

static void courier_free(const struct device *device, struct courier *courier)
{
	device->next.DestroyCommandPool(device->handle, courier->pool, NULL);
	device->next.DestroyFence(device->handle, courier->fence, NULL);
	vec_each (buffer, &courier->buffers)
		recording_release(buffer->recording);
	free(courier->buffers.at);
	free(courier);
}

static struct courier *courier_new(const struct queue *queue)
{
	const struct device *device = queue->device;
	const VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL,
					      VK_COMMAND_POOL_CREATE_TRANSIENT_BIT, queue->family};
	const VkFenceCreateInfo fence = {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
	struct courier *courier = calloc(1, sizeof(*courier));

	if (!courier ||
	    device->next.CreateCommandPool(device->handle, &pool, NULL, &courier->pool) < 0) {
		free(courier);
		return NULL;
	}
	if (device->next.CreateFence(device->handle, &fence, NULL, &courier->fence) < 0) {
		courier->fence = VK_NULL_HANDLE;
		courier_free(device, courier);
		return NULL;
	}
	return courier;
}

static bool reclaim(const struct device *device, struct courier *courier)
{
	const struct functions *next = &device->next;

	if (courier->in_flight && (next->GetFenceStatus(device->handle, courier->fence) ||
				   next->ResetFences(device->handle, 1, &courier->fence)))
		return false;
	courier->in_flight = false;
	courier->used = 0;
	return next->ResetCommandPool(device->handle, courier->pool, 0) == VK_SUCCESS;
}

struct courier *courier_take(struct queue *queue)
{
	struct courier *courier = queue->couriers;

	if (courier && reclaim(queue->device, courier))
		queue->couriers = courier->newer;
	else if (!(courier = courier_new(queue)))
		return NULL;
	courier->newer = NULL;
	*(queue->couriers ? &queue->last_courier->newer : &queue->couriers) = courier;
	queue->last_courier = courier;
	return courier;
}

static bool add_buffer(struct courier *courier, const struct queue *queue)
{
	struct device *device = queue->device;
	const VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
						  NULL, courier->pool,
						  VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
	VkCommandBuffer handle = NULL;

	if (device->next.AllocateCommandBuffers(device->handle, &info, &handle) < 0 ||
	    device->adopt(device->handle, handle) < 0)
		return false;

	struct buffer *buffer = vec_try_add(&courier->buffers);

	if (buffer)
		*buffer = (struct buffer){handle, device, .family = queue->family};
	return buffer != NULL;
}

static struct buffer *begin_buffer(struct courier *courier, const struct queue *queue)
{
	const VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, NULL,
					       VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};

	if (courier->used == courier->buffers.count && !add_buffer(courier, queue))
		return NULL;

	struct buffer *buffer = &courier->buffers.at[courier->used++];

	recording_begin(buffer, info.flags);
	if (!buffer->recording || queue->device->next.BeginCommandBuffer(buffer->handle, &info) < 0)
		return NULL;
	return buffer;
}

const struct buffer *courier_follow(struct courier *courier, const struct queue *queue,
				    const struct recording *recording)
{
	struct buffer *buffer = begin_buffer(courier, queue);

	if (!buffer)
		return NULL;
	recording_append(buffer, recording);
	if (queue->device->next.EndCommandBuffer(buffer->handle) < 0 ||
	    buffer->recording->commands.count != recording->commands.count)
		return NULL;
	return buffer;
}

VkCommandBuffer courier_lead(struct courier *courier, const struct queue *queue,
			     const struct recording *recording)
{
	const struct buffer *buffer = begin_buffer(courier, queue);

	if (!buffer)
		return NULL;
	vec_each (block, &recording->blocks)
		block_record_reset(*block, buffer->handle);
	vec_each (block, &recording->copied_blocks)
		block_record_reset(*block, buffer->handle);
	return queue->device->next.EndCommandBuffer(buffer->handle) < 0 ? NULL : buffer->handle;
}

/* The program has waited for its own work, and a courier's fence comes just after that. */
void couriers_free(struct queue *queue)
{
	const struct device *device = queue->device;
	uint64_t patience_ns = device->lost ? 0 : NS_PER_S;

	while (queue->couriers) {
		struct courier *courier = queue->couriers;

		queue->couriers = courier->newer;
		if (courier->in_flight &&
		    device->next.WaitForFences(device->handle, 1, &courier->fence, VK_TRUE,
					       patience_ns) != VK_SUCCESS)
			patience_ns = 0;
		courier_free(device, courier);
	}
}
