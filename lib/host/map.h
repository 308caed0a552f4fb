/* A hash table from byte strings to values of one size. All zeros is an empty one. */
#ifndef HOST_MAP_H
#define HOST_MAP_H

#include "host/memory.h"

#include <stdbool.h>

struct map_slot;
struct map_page;

struct map {
	struct map_slot *slots;
	struct map_page *page; /* the newest of those that hold the items */
	size_t mask;
	VEC(void *) values; /* in the order they were added */
};

/* The value under `key`, or NULL. */
void *map_find(const struct map *map, const void *key, size_t key_size);
/*
 * The value under `key`; a zeroed one is added if there is none, and *added (optional) says so.
 * Values never move. Keys are compared as bytes, so they must have no padding.
 */
NEVER_NULL void *map_get(struct map *map, const void *key, size_t key_size, size_t value_size,
			 bool *added);
/* For a map that only numbers its keys: from 0, in the order in which they first come. */
uint32_t map_number(struct map *map, const void *key, size_t key_size, bool *added);

/* The map's copy of a value's key, followed by a NUL. */
const void *map_key(const void *value);
void map_free(struct map *map);

#endif
