/* Makes query pools and the memory for their results, a slab of blocks at a time. */
#include "timers.h"

#include <errno.h>

#define SLAB_BLOCKS 64
#define SLAB_QUERIES (SLAB_BLOCKS * BLOCK_QUERIES)

struct slab {
	struct slab *older;
	struct device *device;
	struct block **spares; /* the list that its blocks return to */
	VkQueryPool pool;
	VkBuffer buffer;
	VkDeviceMemory memory;
	struct block blocks[SLAB_BLOCKS];
};

/* Every device has coherent memory. Reading it is much faster if it is cached too. */
static uint32_t choose_memory(const VkPhysicalDeviceMemoryProperties *memory, uint32_t allowed)
{
	const VkMemoryPropertyFlags needed =
		VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
	uint32_t chosen = UINT32_MAX;

	for (uint32_t i = 0; i < memory->memoryTypeCount; i++) {
		const VkMemoryPropertyFlags flags = memory->memoryTypes[i].propertyFlags;

		if (!(allowed >> i & 1) || (flags & needed) != needed)
			continue;
		if (flags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT)
			return i;
		chosen = MIN(chosen, i);
	}
	return chosen;
}

static void *map_results(const struct device *device, struct slab *slab)
{
	const struct functions *next = &device->next;
	const VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
					 .size = (VkDeviceSize)SLAB_QUERIES * sizeof(uint64_t),
					 .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
						  VK_BUFFER_USAGE_TRANSFER_DST_BIT};
	VkMemoryRequirements needs;
	VkDeviceMemory memory = VK_NULL_HANDLE;
	VkBuffer buffer = VK_NULL_HANDLE;
	void *address = NULL;

	if (next->CreateBuffer(device->handle, &info, NULL, &buffer) < 0)
		return NULL;
	slab->buffer = buffer;
	next->GetBufferMemoryRequirements(device->handle, buffer, &needs);

	const VkMemoryAllocateInfo allocation = {
		VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size,
		choose_memory(&device->traits.memory, needs.memoryTypeBits)};

	if (allocation.memoryTypeIndex == UINT32_MAX ||
	    next->AllocateMemory(device->handle, &allocation, NULL, &memory) < 0)
		return NULL;
	slab->memory = memory;
	if (next->BindBufferMemory(device->handle, buffer, memory, 0) < 0 ||
	    next->MapMemory(device->handle, memory, 0, VK_WHOLE_SIZE, 0, &address) < 0)
		return NULL;
	return address;
}

static void slab_free(const struct device *device, struct slab *slab)
{
	device->next.DestroyQueryPool(device->handle, slab->pool, NULL);
	device->next.DestroyBuffer(device->handle, slab->buffer, NULL);
	device->next.FreeMemory(device->handle, slab->memory, NULL);
	free(slab);
}

static void add_slab(struct device *device, struct block **spares, enum readback readback)
{
	const VkQueryPoolCreateInfo info = {VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
					    .queryType = VK_QUERY_TYPE_TIMESTAMP,
					    .queryCount = SLAB_QUERIES};
	struct slab *slab = calloc(1, sizeof(*slab));
	_Atomic uint64_t *results = NULL;

	if (!slab || device->next.CreateQueryPool(device->handle, &info, NULL, &slab->pool) < 0) {
		free(slab);
		return;
	}
	if (readback == READBACK_COPY && !(results = map_results(device, slab))) {
		slab_free(device, slab);
		return;
	}
	slab->device = device;
	slab->spares = spares;
	slab->older = device->slabs;
	device->slabs = slab;
	for (uint32_t i = SLAB_BLOCKS; i-- > 0;) {
		const uint32_t first = i * BLOCK_QUERIES;

		slab->blocks[i] = (struct block){slab,
						 *spares,
						 slab->pool,
						 first,
						 .buffer = slab->buffer,
						 .results = results ? results + first : NULL};
		*spares = &slab->blocks[i];
	}
}

struct block *block_take(struct device *device, uint32_t family, enum readback readback)
{
	struct block **spares = &device->spare_blocks[family][readback];
	const int saved = errno;

	pthread_mutex_lock(&device->timers_lock);
	if (!*spares)
		add_slab(device, spares, readback);

	struct block *block = *spares;

	if (block) {
		*spares = block->next_spare;
		block->used = 0;
		block->queue = NULL;
		block->references = 1;
	}
	pthread_mutex_unlock(&device->timers_lock);
	errno = saved;
	return block;
}

void block_release(struct block *block)
{
	struct slab *slab = block->slab;

	if (--block->references)
		return;
	pthread_mutex_lock(&slab->device->timers_lock);
	block->next_spare = *slab->spares;
	*slab->spares = block;
	pthread_mutex_unlock(&slab->device->timers_lock);
}

void block_clear(struct block *block)
{
	const struct device *device = block->slab->device;

	if (!block->results)
		device->next.ResetQueryPoolEXT(device->handle, block->pool, block->first,
					       block->used);
	for (uint32_t i = 0; block->results && i < block->used; i++)
		atomic_store_explicit(&block->results[i], 0, memory_order_relaxed);
}

void block_record_reset(const struct block *block, VkCommandBuffer commands)
{
	block->slab->device->next.CmdResetQueryPool(commands, block->pool, block->first,
						    BLOCK_QUERIES);
}

VkResult block_read(const struct block *block, uint64_t ticks[BLOCK_QUERIES])
{
	const struct device *device = block->slab->device;
	struct {
		uint64_t ticks, available;
	} answers[BLOCK_QUERIES];

	if (block->results) {
		for (uint32_t i = 0; i < block->used; i++)
			ticks[i] = block->results[i];
		return VK_SUCCESS;
	}

	const VkResult result = device->next.GetQueryPoolResults(
		device->handle, block->pool, block->first, block->used,
		block->used * sizeof(*answers), answers, sizeof(*answers),
		VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WITH_AVAILABILITY_BIT);

	for (uint32_t i = 0; i < block->used; i++)
		ticks[i] = result >= 0 && answers[i].available ? MAX(answers[i].ticks, 1) : 0;
	return result;
}

void timers_free(struct device *device)
{
	while (device->slabs) {
		struct slab *slab = device->slabs;

		device->slabs = slab->older;
		slab_free(device, slab);
	}
}
