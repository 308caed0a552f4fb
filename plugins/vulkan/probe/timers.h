/*
 * Timestamp queries, which recordings take in blocks. A command's timer is two in a row, and its
 * second may be the first of the next command's.
 */
#ifndef PROBE_TIMERS_H
#define PROBE_TIMERS_H

#include "device.h"

#define BLOCK_QUERIES 64

struct block {
	struct slab *slab;
	struct block *next_spare;
	VkQueryPool pool;
	uint32_t first, used;
	/* With READBACK_COPY, where its results go. One that has not come is 0. */
	VkBuffer buffer;
	_Atomic uint64_t *results;
	_Atomic uint32_t references;
	/* The latest execution that reads it. */
	struct queue *queue;
	uint64_t serial;
};

#pragma GCC visibility push(hidden)

/* With one reference and no query used, or NULL if the device has no room. */
struct block *block_take(struct device *device, uint32_t family, enum readback readback);
void block_release(struct block *block);
/* Empties it, before a submit. The device must have finished with it. */
void block_clear(struct block *block);
void block_record_reset(const struct block *block, VkCommandBuffer commands);
/* Never waits. A timestamp that has not been written is 0. */
VkResult block_read(const struct block *block, uint64_t ticks[BLOCK_QUERIES]);
void timers_free(struct device *device);

#pragma GCC visibility pop

static inline VkDeviceSize block_offset(const struct block *block, uint32_t query)
{
	return (block->first + query) * sizeof(uint64_t);
}

#endif
