/* An external merge sort: sorted runs go to a file, and a heap merges them. */
#include "import/sorter.h"

#include "base/file.h"
#include "host/heap.h"

#include <unistd.h>

#define RUN_SIZE (16U << 20)
#define BUFFER_SIZE (32U << 10)
#define WRITE_SIZE (256U << 10)

struct run {
	uint64_t offset, end; /* what is yet to be read of it */
	size_t at, size; /* in `buffer` */
	uint8_t *buffer;
};

struct head {
	struct sort_key key;
	struct run *run;
};

static inline int compare_keys(const struct sort_key *a, const struct sort_key *b)
{
	if (a->group != b->group)
		return COMPARE(a->group, b->group);
	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->tie, b->tie);
}

static inline bool is_before(const struct head *a, const struct head *b)
{
	const int order = compare_keys(&a->key, &b->key);

	return order ? order < 0 : a->run < b->run;
}

DEFINE_HEAP(heads, struct head, is_before)

struct sorter {
	byte_vec items;
	VEC(uint32_t) order; /* offsets in `items` */
	VEC(struct run) runs;
	struct heads heads;
	byte_vec out;
	uint64_t file_size;
	size_t given; /* how many sorter_next has given */
	int fd, status;
};

struct sorter *sorter_new(void)
{
	struct sorter *sorter = xcalloc(1, sizeof(*sorter));

	sorter->fd = -1;
	return sorter;
}

static const struct sort_key *item_at(const struct sorter *sorter, const uint32_t *offset)
{
	return (const void *)(sorter->items.at + *offset);
}

static int compare_items(const void *left, const void *right, void *sorter)
{
	const struct sort_key *a = item_at(sorter, left), *b = item_at(sorter, right);
	const int order = compare_keys(a, b);

	return order ? order : COMPARE(a, b);
}

static void sort(struct sorter *sorter)
{
	if (sorter->order.count)
		qsort_r(sorter->order.at, sorter->order.count, sizeof(*sorter->order.at),
			compare_items, sorter);
}

static void flush(struct sorter *sorter)
{
	if (!sorter->status)
		sorter->status = file_write_at(sorter->fd, sorter->out.at, sorter->out.count,
					       sorter->file_size);
	sorter->file_size += sorter->out.count;
	sorter->out.count = 0;
}

static void spill(struct sorter *sorter)
{
	if (!sorter->runs.count) {
		sorter->fd = file_open_scratch();
		sorter->status = MIN(sorter->fd, 0);
	}
	*vec_add(&sorter->runs) =
		(struct run){sorter->file_size, sorter->file_size + sorter->items.count};
	sort(sorter);
	vec_each (offset, &sorter->order) {
		bytes_add(&sorter->out, item_at(sorter, offset), item_at(sorter, offset)->size);
		if (sorter->out.count >= WRITE_SIZE)
			flush(sorter);
	}
	flush(sorter);
	sorter->items.count = sorter->order.count = 0;
}

void *sorter_add(struct sorter *sorter, const struct sort_key *key)
{
	if (sorter->items.count + key->size > RUN_SIZE)
		spill(sorter);
	vec_reserve(&sorter->items, sorter->items.count + key->size);

	struct sort_key *item = (void *)(sorter->items.at + sorter->items.count);

	*vec_add(&sorter->order) = (uint32_t)sorter->items.count;
	sorter->items.count += key->size;
	*item = *key;
	return item;
}

/* The run's next item, whole in its buffer; or NULL. */
static const struct sort_key *peek(struct sorter *sorter, struct run *run)
{
	const size_t left = run->size - run->at;

	if (left < SORTER_LARGEST_ITEM && run->offset < run->end && !sorter->status) {
		const size_t size = MIN(BUFFER_SIZE - left, run->end - run->offset);

		memmove(run->buffer, run->buffer + run->at, left);
		sorter->status = file_read_at(sorter->fd, run->buffer + left, size, run->offset);
		run->offset += size;
		run->at = 0;
		run->size = left + size;
	}
	return run->at < run->size && !sorter->status ? (void *)(run->buffer + run->at) : NULL;
}

static void begin_merge(struct sorter *sorter)
{
	spill(sorter);
	vec_each (run, &sorter->runs) {
		run->buffer = xrealloc(NULL, 1, BUFFER_SIZE);

		const struct sort_key *first = peek(sorter, run);

		if (first)
			heads_push(&sorter->heads, (struct head){*first, run});
	}
}

static void advance(struct sorter *sorter)
{
	struct run *run = sorter->heads.at[0].run;

	run->at += sorter->heads.at[0].key.size;

	const struct sort_key *next = peek(sorter, run);

	if (next)
		heads_replace_top(&sorter->heads, (struct head){*next, run});
	else
		heads_pop(&sorter->heads);
}

const void *sorter_next(struct sorter *sorter)
{
	const size_t place = sorter->given++;

	if (!sorter->runs.count) {
		if (!place)
			sort(sorter);
		return place < sorter->order.count ? item_at(sorter, &sorter->order.at[place])
						   : NULL;
	}
	if (!place)
		begin_merge(sorter);
	else if (sorter->heads.count)
		advance(sorter);
	return sorter->heads.count ? peek(sorter, sorter->heads.at[0].run) : NULL;
}

int sorter_status(const struct sorter *sorter)
{
	return sorter->status;
}

void sorter_free(struct sorter *sorter)
{
	vec_each (run, &sorter->runs)
		free(run->buffer);
	if (sorter->fd >= 0)
		close(sorter->fd);
	vec_free(&sorter->runs);
	vec_free(&sorter->order);
	vec_free(&sorter->heads);
	vec_free(&sorter->out);
	vec_free(&sorter->items);
	free(sorter);
}
