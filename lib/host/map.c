/* An open-addressed hash table whose items lie in pages. */
#include "host/map.h"

#include "guest/hash.h"

#define FIRST_PAGE_SIZE 256U
#define LARGEST_PAGE_SIZE (256U << 10)

struct map_item {
	uint32_t key_size, value_size;
	uint64_t data[]; /* the value, then the key */
};

/* With the hash here, a search touches no item but the one that it finds. */
struct map_slot {
	uint32_t hash;
	uint32_t number; /* in `values`, from 1; 0 if the slot is free */
};

struct map_page {
	struct map_page *older;
	size_t used, size;
	uint64_t data[];
};

static size_t padded(size_t size)
{
	return (size + 7) & ~(size_t)7;
}

const void *map_key(const void *value)
{
	return (const char *)value + CONTAINER_OF(value, const struct map_item, data)->value_size;
}

static struct map_slot *probe(const struct map *map, uint32_t hash, const void *key, size_t size)
{
	for (size_t i = hash;; i++) {
		struct map_slot *slot = &map->slots[i & map->mask];

		if (!slot->number)
			return slot;
		if (slot->hash != hash)
			continue;

		const void *value = map->values.at[slot->number - 1];

		if (CONTAINER_OF(value, const struct map_item, data)->key_size == size &&
		    memcmp(map_key(value), key, size) == 0)
			return slot;
	}
}

static void grow(struct map *map)
{
	const size_t mask = MAX(map->mask * 2 + 1, 15);
	struct map_slot *slots = xcalloc(mask + 1, sizeof(*slots));

	for (size_t i = 0; map->slots && i <= map->mask; i++) {
		size_t place = map->slots[i].hash;

		if (!map->slots[i].number)
			continue;
		while (slots[place & mask].number)
			place++;
		slots[place & mask] = map->slots[i];
	}
	free(map->slots);
	map->slots = slots;
	map->mask = mask;
}

static struct map_item *new_item(struct map *map, size_t size)
{
	struct map_page *page = map->page;

	if (!page || page->size - page->used < size) {
		const size_t room =
			MAX(size, page ? MIN(page->size * 2, LARGEST_PAGE_SIZE) : FIRST_PAGE_SIZE);

		page = xcalloc(1, sizeof(*page) + room);
		page->older = map->page;
		page->size = room;
		map->page = page;
	}
	page->used += size;
	return (struct map_item *)((char *)page->data + page->used - size);
}

void *map_find(const struct map *map, const void *key, size_t key_size)
{
	const uint32_t number =
		map->slots
			? probe(map, (uint32_t)hash_bytes(0, key, key_size), key, key_size)->number
			: 0;

	return number ? map->values.at[number - 1] : NULL;
}

void *map_get(struct map *map, const void *key, size_t key_size, size_t value_size, bool *added)
{
	if (!map->slots || map->values.count * 2 > map->mask)
		grow(map);

	const uint32_t hash = (uint32_t)hash_bytes(0, key, key_size);
	struct map_slot *slot = probe(map, hash, key, key_size);

	if (added)
		*added = !slot->number;
	if (!slot->number) {
		struct map_item *item =
			new_item(map, sizeof(*item) + padded(value_size) + padded(key_size + 1));

		item->key_size = (uint32_t)key_size;
		item->value_size = (uint32_t)padded(value_size);
		memcpy((char *)item->data + item->value_size, key, key_size);
		*vec_add(&map->values) = item->data;
		*slot = (struct map_slot){hash, (uint32_t)map->values.count};
	}
	return map->values.at[slot->number - 1];
}

uint32_t map_number(struct map *map, const void *key, size_t key_size, bool *added)
{
	uint32_t *number = map_get(map, key, key_size, sizeof(*number), added);

	if (!*number)
		*number = (uint32_t)map->values.count;
	return *number - 1;
}

void map_free(struct map *map)
{
	for (struct map_page *page = map->page, *older = NULL; page; page = older) {
		older = page->older;
		free(page);
	}
	vec_free(&map->values);
	free(map->slots);
	*map = (struct map){0};
}
