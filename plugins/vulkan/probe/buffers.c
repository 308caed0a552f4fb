/* The life of command buffers. A reset needs no hook, since only a new beginning makes one usable.
 */
#include "objects.h"
#include "recording.h"

static struct handles by_handle;

struct buffer *buffer_of(VkCommandBuffer handle)
{
	return (struct buffer *)handles_get(&by_handle, handle);
}

static void buffer_free(struct buffer *buffer)
{
	handles_set(&by_handle, buffer->handle, 0);
	recording_release(buffer->recording);
	free(buffer);
}

void buffers_forget(struct object *pool)
{
	while (pool->pool.buffers) {
		struct buffer *buffer = pool->pool.buffers;

		pool->pool.buffers = buffer->next;
		buffer_free(buffer);
	}
}

static VkResult create_pool(VkDevice handle, const VkCommandPoolCreateInfo *info,
			    const VkAllocationCallbacks *allocator, VkCommandPool *pool)
{
	struct device *device = device_of(handle);
	const VkResult result = device->next.CreateCommandPool(handle, info, allocator, pool);
	struct object *object =
		result == VK_SUCCESS ? OBJECT_ADD(device, COMMAND_POOL, *pool) : NULL;

	if (object) {
		object->pool.family = info->queueFamilyIndex;
		object->pool.protected = info->flags & VK_COMMAND_POOL_CREATE_PROTECTED_BIT;
	}
	return result;
}

DESTRUCTOR(destroy_pool, CommandPool, COMMAND_POOL)

static VkResult allocate(VkDevice handle, const VkCommandBufferAllocateInfo *info,
			 VkCommandBuffer *handles)
{
	struct device *device = device_of(handle);
	struct object *pool = OBJECT_FIND(device, COMMAND_POOL, info->commandPool);
	const VkResult result = device->next.AllocateCommandBuffers(handle, info, handles);

	for (uint32_t i = 0; pool && result == VK_SUCCESS && i < info->commandBufferCount; i++) {
		struct buffer *buffer = malloc(sizeof(*buffer));

		if (!buffer)
			break;
		*buffer = (struct buffer){handles[i],	      device,
					  pool->pool.buffers, &pool->pool.buffers,
					  pool->pool.family,  pool->pool.protected};
		if (buffer->next)
			buffer->next->place = &buffer->next;
		pool->pool.buffers = buffer;
		handles_set(&by_handle, handles[i], (uintptr_t)buffer);
	}
	return result;
}

static void free_buffers(VkDevice handle, VkCommandPool pool, uint32_t count,
			 const VkCommandBuffer *handles)
{
	for (uint32_t i = 0; i < count; i++) {
		struct buffer *buffer = buffer_of(handles[i]);

		if (!buffer)
			continue;
		*buffer->place = buffer->next;
		if (buffer->next)
			buffer->next->place = buffer->place;
		buffer_free(buffer);
	}
	device_of(handle)->next.FreeCommandBuffers(handle, pool, count, handles);
}

static VkResult begin(VkCommandBuffer handle, const VkCommandBufferBeginInfo *info)
{
	struct buffer *buffer = buffer_of(handle);
	struct call call;

	if (buffer)
		recording_begin(buffer, info->flags);
	call_begin(&call, CALL_BeginCommandBuffer);
	return call_end(&call, device_of(handle)->next.BeginCommandBuffer(handle, info));
}

static VkResult end(VkCommandBuffer handle)
{
	struct buffer *buffer = buffer_of(handle);
	struct call call;

	if (buffer)
		recording_flush(buffer);
	call_begin(&call, CALL_EndCommandBuffer);
	return call_end(&call, device_of(handle)->next.EndCommandBuffer(handle));
}

/* A secondary buffer whose results have to be copied ends a call. */
static void execute(VkCommandBuffer handle, uint32_t count, const VkCommandBuffer *handles)
{
	const PFN_vkCmdExecuteCommands next = device_of(handle)->next.CmdExecuteCommands;
	struct buffer *buffer = buffer_of(handle);
	uint32_t passed = 0;

	for (uint32_t i = 0; buffer && buffer->recording && i < count; i++) {
		const struct buffer *secondary = buffer_of(handles[i]);
		struct recording *other = secondary ? secondary->recording : NULL;

		if (!other)
			continue;
		if (other->suspended)
			recording_flush(buffer);
		if (other->overlapping && other->blocks.count) {
			next(handle, i + 1 - passed, handles + passed);
			passed = i + 1;
		}
		if (other->suspends) {
			buffer->recording->suspends = true;
			buffer->recording->suspended = other->suspended;
		}
		sampling_note_run(other);
		other->submits += buffer->once ? 1 : 2;
		pass_note_pipeline(buffer, secondary->drawing);
		recording_append(buffer, other);
	}
	if (passed < count)
		next(handle, count - passed, handles + passed);
}

const struct functions buffer_hooks = {
	.CreateCommandPool = create_pool,
	.DestroyCommandPool = destroy_pool,
	.AllocateCommandBuffers = allocate,
	.FreeCommandBuffers = free_buffers,
	.BeginCommandBuffer = begin,
	.EndCommandBuffer = end,
	.CmdExecuteCommands = execute,
};
