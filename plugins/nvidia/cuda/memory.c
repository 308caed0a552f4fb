/* The device memory that the process has allocated, as a counter. */
#include "probe.h"

struct change {
	int64_t time_ns, bytes;
	uint32_t ordinal;
	bool hidden;
};

/* Threads have buffers of their own, so the changes of a flush are sorted before they add up. */
static struct change changes[1024];
static size_t count;

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

void memory_settle(void)
{
	static int64_t allocated[MAX_CARDS];

	qsort(changes, count, sizeof(*changes), compare_changes);
	for (const struct change *change = changes; change < changes + count; change++) {
		allocated[change->ordinal] += change->bytes;
		if (change->hidden)
			continue;
		recorder->write(&(struct gpuprof_entry){
			.size = sizeof(struct gpuprof_entry),
			.kind = GPUPROF_COUNTER,
			.label = recorder->counter_label(BACKEND, "memory_allocated", "B"),
			.track = track_of_memory(change->ordinal),
			.start_ns = change->time_ns,
			.value = (double)allocated[change->ordinal],
		});
	}
	count = 0;
}

void memory_note(const CUpti_ActivityMemory3 *record)
{
	const bool frees =
		record->memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE;
	struct origin origin = {0};

	if (record->memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
	    record->memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED ||
	    record->deviceId >= MAX_CARDS)
		return;
	if (count == LENGTH(changes))
		memory_settle();
	origins_find(record->correlationId, &origin);
	changes[count++] = (struct change){(int64_t)record->timestamp,
					   frees ? -(int64_t)record->bytes : (int64_t)record->bytes,
					   record->deviceId, origin.hidden};
}
