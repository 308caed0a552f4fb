/*
 * Recognises a native stack without unwinding it again. At a given depth, a stack is the same as an
 * earlier one if the same return addresses are in the same places. The first one that differs
 * leads to the next stack to try.
 */
#include "guest/hash.h"
#include "probe.h"

#include <stdatomic.h>

#define MOST_BYTES (8U << 20)
#define MOST_TRIES 64

struct trace {
	uint64_t hash;
	bool whole; /* else only its start can be checked, as when a signal's frame follows */
	size_t count;
	struct slot slots[];
};

static struct handles traces;
static _Atomic size_t bytes;

/* A slot of another stack may lie in a sanitizer's guard zone. */
__attribute__((no_sanitize("address", "thread"))) static void *content(const struct slot *slot)
{
	return *slot->place;
}

static size_t first_difference(const struct slot *slots, size_t count)
{
	size_t same = 0;

	while (same < count && content(&slots[same]) == slots[same].address)
		same++;
	return same;
}

static uint64_t hash_of(const struct slot *slots, size_t count)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < count; i++)
		hash = hash_word(hash, (uintptr_t)slots[i].address);
	return hash;
}

static void remember(uint64_t key, struct natives found)
{
	const size_t count = first_difference(found.slots, found.count);
	const size_t size = sizeof(struct trace) + count * sizeof(struct slot);
	struct trace *trace = malloc(size);

	if (!trace)
		return;
	*trace = (struct trace){found.hash, count == found.count, count};
	memcpy(trace->slots, found.slots, count * sizeof(struct slot));
	bytes += size;
	handles_set(&traces, (const void *)(uintptr_t)key, (uintptr_t)trace);
}

static struct natives unwound(struct caller *caller, const struct unwinding *how)
{
	const size_t count = unwinder_trace(caller, how);

	return (struct natives){caller->slots, count, hash_of(caller->slots, count)};
}

struct natives traces_take(struct caller *caller, uint32_t era, bool to_interpreter)
{
	struct unwinding how = {__builtin_frame_address(0), era, to_interpreter};
	uint64_t key = hash_word(hash_word(to_interpreter, era), (uintptr_t)how.base);

	for (size_t tries = 0; tries < MOST_TRIES; tries++) {
		const struct trace *trace =
			(const void *)handles_get(&traces, (const void *)(uintptr_t)key);

		if (!trace) {
			how.with_places = bytes < MOST_BYTES;
			break;
		}

		const size_t same = first_difference(trace->slots, trace->count);

		if (same == trace->count && trace->whole)
			return (struct natives){trace->slots, trace->count, trace->hash};
		if (same == trace->count)
			break;
		key = hash_word(hash_word(key, same), (uintptr_t)content(&trace->slots[same]));
	}

	const struct natives found = unwound(caller, &how);

	if (how.with_places)
		remember(key, found);
	return found;
}
