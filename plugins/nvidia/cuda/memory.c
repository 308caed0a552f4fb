/* The memory that the process has allocated on each card, as counters. */
#include "probe.h"

#include <search.h>

struct block {
	uint64_t address, bytes;
	uint32_t ordinal;
	int32_t contexts; /* CUPTI reports a block once for each context that can reach it */
	bool managed;
};

struct change {
	struct block block;
	int64_t time_ns;
	uint32_t number; /* in the order of arrival */
	bool frees, hidden;
};

/* Threads have buffers of their own, so the changes of a flush are sorted before they add up. */
static struct change changes[1024];
static uint32_t count;
static void *live_blocks;

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
					: COMPARE(a->number, b->number);
}

static int compare_blocks(const void *left, const void *right)
{
	const struct block *a = left, *b = right;

	return a->address != b->address ? COMPARE(a->address, b->address)
					: COMPARE(a->bytes, b->bytes);
}

/*
 * Adds to the contexts of the block, and returns by how much the memory in use has changed. Their
 * number is below 0 if one thread's release is delivered before another's allocation.
 */
static int64_t count_in(struct block *block, int32_t contexts)
{
	struct block **node = tsearch(block, &live_blocks, compare_blocks);

	if (node && *node == block) {
		struct block *copy = malloc(sizeof(*copy));

		if (!copy) {
			tdelete(block, &live_blocks, compare_blocks);
			return 0;
		}
		*(*node = copy) = *block;
	}
	if (!node)
		return 0;

	struct block *known = *node;
	const bool was_live = known->contexts > 0;

	known->contexts += contexts;
	*block = *known;
	if (!known->contexts) {
		tdelete(known, &live_blocks, compare_blocks);
		free(known);
	}
	return ((block->contexts > 0) - was_live) * (int64_t)block->bytes;
}

void memory_settle(void)
{
	static const char *const names[] = {"memory_allocated", "managed_allocated"};
	static int64_t allocated[MAX_CARDS][LENGTH(names)];

	qsort(changes, count, sizeof(*changes), compare_changes);
	for (struct change *change = changes; change < changes + count; change++) {
		const struct block *block = &change->block;
		const bool was_early = dormancy_forget(block->address, block->bytes);
		const int64_t bytes = was_early && change->frees
					      ? 0
					      : count_in(&change->block, change->frees ? -1 : 1);
		const uint64_t early = block->managed ? 0 : dormancy_allocated(block->ordinal);

		allocated[block->ordinal][block->managed] += bytes;
		if ((!bytes && !was_early) || change->hidden)
			continue;
		recorder->write(&(struct gpuprof_entry){
			.size = sizeof(struct gpuprof_entry),
			.kind = GPUPROF_COUNTER,
			.label = recorder->counter_label(BACKEND, names[block->managed], "B"),
			.track = track_of_memory(block->ordinal),
			.start_ns = change->time_ns,
			.value = (double)allocated[block->ordinal][block->managed] + (double)early,
		});
	}
	count = 0;
}

void memory_note(const CUpti_ActivityMemory3 *record)
{
	const bool managed = record->memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED ||
			     record->memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC;
	struct origin origin = {0};

	if (record->memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
	    record->memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED ||
	    record->deviceId >= MAX_CARDS)
		return;
	/* A variable in a module is managed without any call. */
	if (managed)
		migrations_start();
	if (count == LENGTH(changes))
		memory_settle();
	if (!origins_find(record->correlationId, &origin))
		origin.hidden = !records_on || attachment_was_off((int64_t)record->timestamp,
								  (int64_t)record->timestamp);
	changes[count] = (struct change){
		.block = {record->address, record->bytes, record->deviceId, 0, managed},
		.time_ns = (int64_t)record->timestamp,
		.number = count,
		.frees =
			record->memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE,
		.hidden = origin.hidden,
	};
	count++;
}
