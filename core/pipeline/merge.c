#include "pipeline/merge.h"

#include "base/log.h"

struct cursor {
	int64_t start_ns; /* of *at */
	struct source_block *block; /* also settles ties, the same way in every pass */
	struct decoder *decoder;
	struct gpuprof_record *at, *end;
};

struct merge {
	struct source *source;
	VEC(struct cursor) heap;
	struct gpuprof_record *batch[MERGE_BATCH];
	size_t count;
	stage_fn next;
	void *context;
	int status;
};

static inline bool before(const struct cursor *a, const struct cursor *b)
{
	return a->start_ns < b->start_ns || (a->start_ns == b->start_ns && a->block < b->block);
}

static void sift_down(struct merge *merge)
{
	struct cursor *heap = merge->heap.at;
	const struct cursor moving = heap[0];
	size_t place = 0;

	for (size_t child = 1; child < merge->heap.count; child = 2 * place + 1) {
		child += child + 1 < merge->heap.count && before(&heap[child + 1], &heap[child]);
		if (!before(&heap[child], &moving))
			break;
		heap[place] = heap[child];
		place = child;
	}
	heap[place] = moving;
}

static void flush(struct merge *merge)
{
	if (merge->count && !merge->status)
		merge->status = merge->next(merge->context, merge->batch, merge->count);
	merge->count = 0;
}

/* False, with the decoder closed, when the block has no more. */
static bool refill(struct merge *merge, struct cursor *cursor)
{
	size_t count = 0;

	while (!count) {
		count = source_next(merge->source, cursor->block, cursor->decoder, &cursor->at);
		if (!count) {
			decoder_close(cursor->decoder);
			return false;
		}
		count = source_keep(cursor->block, cursor->at, count);
	}
	cursor->end = cursor->at + count;
	cursor->start_ns = cursor->at->start_ns;
	return true;
}

static void open_block(struct merge *merge, struct source_block *block)
{
	struct cursor cursor = {.block = block, .decoder = source_decode(merge->source, block)};

	if (!cursor.decoder || !refill(merge, &cursor))
		return;

	size_t place = merge->heap.count;

	*vec_add(&merge->heap) = cursor;
	for (; place && before(&cursor, &merge->heap.at[(place - 1) / 2]); place = (place - 1) / 2)
		merge->heap.at[place] = merge->heap.at[(place - 1) / 2];
	merge->heap.at[place] = cursor;
}

/* Takes the top cursor's next record, and those after it that come before all others. */
static void advance(struct merge *merge, int64_t limit_ns)
{
	struct cursor *top = merge->heap.at;

	for (size_t child = 1; child <= 2 && child < merge->heap.count; child++)
		limit_ns = MIN(limit_ns, top[child].start_ns);
	do {
		merge->batch[merge->count++] = top->at++;
	} while (top->at < top->end && top->at->start_ns < limit_ns && merge->count < MERGE_BATCH);

	/* The batch points into the decoders, so it has to go before one is refilled. */
	if (top->at == top->end || merge->count == MERGE_BATCH)
		flush(merge);
	if (top->at < top->end)
		top->start_ns = top->at->start_ns;
	else if (!refill(merge, top))
		*top = merge->heap.at[--merge->heap.count];
	if (merge->heap.count > 1)
		sift_down(merge);
}

int merge_read(struct source *source, int64_t from_ns, int64_t to_ns, stage_fn next, void *context)
{
	struct merge merge = {.source = source, .next = next, .context = context};
	const size_t total = source->blocks.count;

	for (size_t opened = 0; !merge.status;) {
		const int64_t block_ns =
			opened < total ? source->blocks.at[opened].first_ns : INT64_MAX;
		const int64_t record_ns = merge.heap.count ? merge.heap.at[0].start_ns : INT64_MAX;

		if (MIN(block_ns, record_ns) >= to_ns)
			break;
		if (record_ns < block_ns) {
			advance(&merge, block_ns);
			continue;
		}
		if (source->blocks.at[opened].last_ns >= from_ns) {
			open_block(&merge, &source->blocks.at[opened]);
			progress_update(opened, total);
		}
		opened++;
	}
	flush(&merge);
	vec_each (cursor, &merge.heap)
		decoder_close(cursor->decoder);
	vec_free(&merge.heap);
	return merge.status;
}
