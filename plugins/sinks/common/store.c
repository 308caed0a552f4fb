#include "store.h"

#include <stdio.h>

static void *or_exit(void *memory)
{
	if (memory)
		return memory;
	fputs("gpuprof: out of memory\n", stderr);
	exit(EXIT_FAILURE);
}

void *allocate(size_t count, size_t size)
{
	return or_exit(calloc(MAX(count, 1), size));
}

void *array_grow(void *items, size_t *room, size_t wanted, size_t size)
{
	const size_t larger = MAX(MAX(wanted, 2 * *room), 4);
	char *grown = or_exit(reallocarray(items, larger, size));

	memset(grown + *room * size, 0, (larger - *room) * size);
	*room = larger;
	return grown;
}

static uint64_t hash(const char *key, size_t size)
{
	uint64_t sum = size;

	for (size_t i = 0; i < size; i += sizeof(sum)) {
		uint64_t word = 0;

		if (size - i >= sizeof(word))
			memcpy(&word, key + i, sizeof(word));
		for (size_t j = i; size - i < sizeof(word) && j < size; j++)
			word = word << 8 | (uint8_t)key[j];
		sum = (sum ^ word) * 0x9e3779b97f4a7c15U;
		sum ^= sum >> 32;
	}
	return sum;
}

const char *interned(const struct interner *interner, uint32_t number, size_t *size)
{
	const size_t start = number ? interner->ends.at[number - 1] : 0;

	*size = interner->ends.at[number] - start;
	return interner->keys.at + start;
}

static uint32_t *find_slot(const struct interner *interner, const void *key, size_t size)
{
	for (size_t i = hash(key, size);; i++) {
		uint32_t *slot = &interner->slots[i & (interner->slot_count - 1)];
		size_t other_size = 0;
		const char *other = *slot ? interned(interner, *slot - 1, &other_size) : NULL;

		if (!other || (other_size == size && memcmp(other, key, size) == 0))
			return slot;
	}
}

static void widen(struct interner *interner)
{
	free(interner->slots);
	interner->slot_count = MAX(2 * interner->slot_count, 64);
	interner->slots = allocate(interner->slot_count, sizeof(*interner->slots));
	for (uint32_t i = 0; i < interner->ends.count; i++) {
		size_t size = 0;
		const char *key = interned(interner, i, &size);

		*find_slot(interner, key, size) = i + 1;
	}
}

uint32_t intern(struct interner *interner, const void *key, size_t size, bool *added)
{
	if (2 * interner->ends.count >= interner->slot_count)
		widen(interner);

	uint32_t *slot = find_slot(interner, key, size);

	if (added)
		*added = !*slot;
	if (!*slot) {
		array_reserve(&interner->keys, interner->keys.count + size);
		memcpy(interner->keys.at + interner->keys.count, key, size);
		interner->keys.count += size;
		*array_add(&interner->ends) = interner->keys.count;
		*slot = (uint32_t)interner->ends.count;
	}
	return *slot - 1;
}

void interner_free(struct interner *interner)
{
	free(interner->keys.at);
	free(interner->ends.at);
	free(interner->slots);
}
