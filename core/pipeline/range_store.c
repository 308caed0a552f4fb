/* A paged array of ranges, which spills to a temporary file. */
#include "pipeline/range_store.h"

#include "base/file.h"

#include <errno.h>
#include <unistd.h>

#define PAGE_RANGES 128U
#define CACHED_PAGES 1024U
/* Numbers are dense but for losses. Scattered ones would cost a page of the file each. */
#define SPARE_PAGES 16384U
#define USES_PER_PAGE 8U
#define PAGE_SIZE (PAGE_RANGES * sizeof(struct range))

struct key {
	uint64_t process, first; /* the page's first number */
};

struct page {
	struct key key;
	uint32_t place; /* in the file; pages share a slot by this too */
	bool saved;
};

struct slot {
	struct page *page;
	struct range *ranges;
};

struct range_store {
	struct map pages;
	struct slot slots[CACHED_PAGES];
	struct slot *recent;
	uint64_t uses;
	uint32_t last_process;
	int fd, status;
};

struct range_store *range_store_new(void)
{
	struct range_store *store = xcalloc(1, sizeof(*store));

	store->fd = -1;
	return store;
}

static void evict(struct range_store *store, const struct slot *slot)
{
	if (store->fd < 0 && !store->status) {
		store->fd = file_open_scratch();
		store->status = MIN(store->fd, 0);
	}
	if (!store->status)
		store->status = file_write_at(store->fd, slot->ranges, PAGE_SIZE,
					      slot->page->place * PAGE_SIZE);
	slot->page->saved = true;
}

static struct slot *load(struct range_store *store, struct key key)
{
	bool added = false;
	struct page *page = map_get(&store->pages, &key, sizeof(key), sizeof(*page), &added);

	if (added)
		*page = (struct page){key, (uint32_t)store->pages.values.count - 1, false};

	if (store->pages.values.count >
	    SPARE_PAGES + store->last_process + store->uses / USES_PER_PAGE)
		store->status = -ERANGE;

	struct slot *slot = &store->slots[page->place % CACHED_PAGES];

	if (slot->page == page)
		return slot;
	if (slot->page)
		evict(store, slot);
	else
		slot->ranges = xrealloc(NULL, 1, PAGE_SIZE);
	slot->page = page;
	memset(slot->ranges, 0, PAGE_SIZE);
	if (page->saved && !store->status)
		store->status =
			file_read_at(store->fd, slot->ranges, PAGE_SIZE, page->place * PAGE_SIZE);
	return slot;
}

struct range *range_store_at(struct range_store *store, uint32_t process, uint64_t number)
{
	const struct key key = {process, number - number % PAGE_RANGES};

	store->uses++;
	store->last_process = MAX(store->last_process, process);
	if (!store->recent || memcmp(&store->recent->page->key, &key, sizeof(key)) != 0)
		store->recent = load(store, key);
	return &store->recent->ranges[number % PAGE_RANGES];
}

static int compare_keys(const void *left, const void *right)
{
	const struct key *a = left, *b = right;

	return a->process != b->process ? COMPARE(a->process, b->process)
					: COMPARE(a->first, b->first);
}

void range_store_each(struct range_store *store, bool reverse,
		      void (*visit)(void *context, uint32_t process, uint64_t number),
		      void *context)
{
	VEC(struct key) keys = {0};

	vec_each (page, &store->pages.values)
		*vec_add(&keys) = ((const struct page *)*page)->key;
	vec_sort(&keys, compare_keys);

	const size_t total = keys.count * PAGE_RANGES;

	for (size_t i = 0; i < total && !store->status; i++) {
		const size_t position = reverse ? total - 1 - i : i;
		const struct key key = keys.at[position / PAGE_RANGES];

		visit(context, (uint32_t)key.process, key.first + position % PAGE_RANGES);
	}
	vec_free(&keys);
}

int range_store_status(const struct range_store *store)
{
	return store->status;
}

void range_store_free(struct range_store *store)
{
	for (size_t i = 0; i < MIN(store->pages.values.count, CACHED_PAGES); i++)
		free(store->slots[i].ranges);
	if (store->fd >= 0)
		close(store->fd);
	map_free(&store->pages);
	free(store);
}
