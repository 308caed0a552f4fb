/* Merges the records of many blocks by start, through a heap. */
#include "pipeline/merge.h"

#include "base/log.h"
#include "host/heap.h"

struct cursor {
	struct gpuprof_record *at, *end;
	struct source_block *block;
	struct decoder *decoder;
};

struct node {
	int64_t start_ns; /* of its cursor's next record */
	uint32_t block; /* settles ties, the same way in every pass */
	uint32_t cursor;
};

/* Without a branch, since which is first cannot be foreseen. */
static inline bool before(const struct node *a, const struct node *b)
{
	return a->start_ns - (a->block < b->block) < b->start_ns;
}

DEFINE_HEAP(node_heap, struct node, before)

struct merge {
	struct source *source;
	struct node_heap heap;
	VEC(struct cursor) cursors;
	VEC(uint32_t) unused; /* of the cursors */
	struct gpuprof_record *batch[MERGE_BATCH];
	size_t count;
	stage_fn next;
	void *context;
	int status;
};

static void flush(struct merge *merge)
{
	if (merge->count && !merge->status)
		merge->status = merge->next(merge->context, merge->batch, merge->count);
	merge->count = 0;
}

static void close_block(const struct merge *merge, struct decoder *decoder)
{
	if (merge->source->keeper.keep)
		decoder_yield_all(decoder, &merge->source->keeper);
	else
		decoder_close(decoder);
}

/* False, with the decoder closed, when the block has no more. */
static bool refill(struct merge *merge, struct cursor *cursor)
{
	size_t count = 0;

	while (!count) {
		count = source_next(merge->source, cursor->block, cursor->decoder, &cursor->at);
		if (!count) {
			close_block(merge, cursor->decoder);
			return false;
		}
		count = source_keep(cursor->block, cursor->at, count);
	}
	cursor->end = cursor->at + count;
	return true;
}

static void open_block(struct merge *merge, size_t index)
{
	struct source_block *block = &merge->source->blocks.at[index];
	struct cursor cursor = {.block = block, .decoder = source_decode(merge->source, block)};

	if (!cursor.decoder || !refill(merge, &cursor))
		return;

	const uint32_t number = merge->unused.count ? merge->unused.at[--merge->unused.count]
						    : (uint32_t)merge->cursors.count;

	*vec_slot(&merge->cursors, number) = cursor;
	node_heap_push(&merge->heap, (struct node){cursor.at->start_ns, (uint32_t)index, number});
}

/* Takes the top cursor's next record, and those after it that come before all others. */
static inline void advance(struct merge *merge, int64_t limit_ns)
{
	struct node top = merge->heap.at[0];
	struct cursor *cursor = &merge->cursors.at[top.cursor];
	struct gpuprof_record *at = cursor->at, *const end = cursor->end;
	size_t count = merge->count;

	for (size_t child = 1; child <= 2 && child < merge->heap.count; child++)
		limit_ns = MIN(limit_ns, merge->heap.at[child].start_ns);
	do {
		merge->batch[count++] = at++;
	} while (at < end && at->start_ns < limit_ns && count < MERGE_BATCH);
	merge->count = count;
	cursor->at = at;

	/* The batch points into the decoders, so it has to go before one is refilled. */
	if (at == end || count == MERGE_BATCH)
		flush(merge);
	if (at == end && merge->source->keeper.keep)
		decoder_yield_batch(cursor->decoder, &merge->source->keeper);
	if (at < end || refill(merge, cursor)) {
		/* Among many streams, a record has left the cache by its turn. */
		__builtin_prefetch(&cursor->at->value);
		__builtin_prefetch(cursor->at + 1);
		top.start_ns = cursor->at->start_ns;
	} else {
		*vec_add(&merge->unused) = top.cursor;
		top = merge->heap.at[--merge->heap.count];
	}
	node_heap_replace_top(&merge->heap, top);
}

static bool is_of_another_rank(const struct source_block *block, int32_t rank)
{
	return rank >= 0 && block->process->public.rank >= 0 && block->process->public.rank != rank;
}

int merge_read(struct source *source, int64_t from_ns, int64_t to_ns, int32_t rank, stage_fn next,
	       void *context)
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
		if (source->blocks.at[opened].last_ns >= from_ns &&
		    !is_of_another_rank(&source->blocks.at[opened], rank)) {
			open_block(&merge, opened);
			progress_update(opened, total);
		}
		opened++;
	}
	flush(&merge);
	vec_each (node, &merge.heap)
		close_block(&merge, merge.cursors.at[node->cursor].decoder);
	vec_free(&merge.cursors);
	vec_free(&merge.unused);
	vec_free(&merge.heap);
	return merge.status;
}
