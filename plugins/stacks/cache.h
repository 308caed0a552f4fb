/* A bounded table from 64-bit hashes to the recorder's ids. Reading takes no lock. */
#ifndef STACKS_CACHE_H
#define STACKS_CACHE_H

#include "guest/handles.h"

#include <stdbool.h>

#define CACHE_MOST (1U << 17)

/* All zeros is an empty one. */
struct cache {
	struct handles ids;
	_Atomic uint32_t count;
};

/* An id of 0 can be kept too. */
static inline bool cache_get(const struct cache *cache, uint64_t hash, uint32_t *id)
{
	const uintptr_t value = handles_get(&cache->ids, (const void *)(uintptr_t)hash);

	*id = (uint32_t)(value - 1);
	return value != 0;
}

static inline bool cache_is_full(const struct cache *cache)
{
	return cache->count >= CACHE_MOST;
}

/* Returns `id`. */
static inline uint32_t cache_set(struct cache *cache, uint64_t hash, uint32_t id)
{
	if (!cache_is_full(cache)) {
		cache->count++;
		handles_set(&cache->ids, (const void *)(uintptr_t)hash, (uintptr_t)id + 1);
	}
	return id;
}

#endif
