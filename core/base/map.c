#include "base/map.h"

#include "base/hash.h"

struct map_item {
	uint64_t hash;
	uint32_t key_size, value_size;
	uint64_t data[]; /* the value, then the key */
};

static char *key_of(const struct map_item *item)
{
	return (char *)item->data + item->value_size;
}

static struct map_item **probe(const struct map *map, uint64_t hash, const void *key, size_t size)
{
	for (size_t i = hash;; i++) {
		struct map_item **slot = &map->slots[i & map->mask];
		const struct map_item *item = *slot;

		if (!item || (item->hash == hash && item->key_size == size &&
			      memcmp(key_of(item), key, size) == 0))
			return slot;
	}
}

static void grow(struct map *map)
{
	free(map->slots);
	map->mask = map->mask * 2 + 1 < 15 ? 15 : map->mask * 2 + 1;
	map->slots = xcalloc(map->mask + 1, sizeof(struct map_item *));
	vec_each (value, &map->values) {
		struct map_item *item = CONTAINER_OF(*value, struct map_item, data);

		*probe(map, item->hash, key_of(item), item->key_size) = item;
	}
}

void *map_find(const struct map *map, const void *key, size_t key_size)
{
	if (!map->slots)
		return NULL;

	struct map_item *item = *probe(map, hash_bytes(0, key, key_size), key, key_size);

	return item ? item->data : NULL;
}

void *map_get(struct map *map, const void *key, size_t key_size, size_t value_size, bool *added)
{
	if (!map->slots || map->values.count * 2 > map->mask)
		grow(map);

	const uint64_t hash = hash_bytes(0, key, key_size);
	struct map_item **slot = probe(map, hash, key, key_size);

	if (added)
		*added = !*slot;
	if (!*slot) {
		const size_t padded = (value_size + 7) & ~(size_t)7;
		struct map_item *item = xcalloc(1, sizeof(*item) + padded + key_size + 1);

		item->hash = hash;
		item->key_size = (uint32_t)key_size;
		item->value_size = (uint32_t)padded;
		memcpy(key_of(item), key, key_size);
		*vec_add(&map->values) = item->data;
		*slot = item;
	}
	return (*slot)->data;
}

const void *map_key(const void *value)
{
	return key_of(CONTAINER_OF(value, const struct map_item, data));
}

void map_free(struct map *map)
{
	vec_each (value, &map->values)
		free(CONTAINER_OF(*value, struct map_item, data));
	vec_free(&map->values);
	free(map->slots);
	*map = (struct map){0};
}
