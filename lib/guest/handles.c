/* An open-addressed table that readers search while a writer enlarges it. */
#include "guest/handles.h"
#include "guest/hash.h"

#include <pthread.h>
#include <stdlib.h>

struct handle_slot {
	const void *_Atomic handle;
	_Atomic uintptr_t value;
};

struct handle_table {
	struct handle_table *smaller; /* kept, since a reader may still be in it */
	size_t mask, count;
	struct handle_slot slots[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct handle_slot *probe(struct handle_table *table, const void *handle)
{
	for (size_t i = hash_word(0, (uintptr_t)handle);; i++) {
		struct handle_slot *slot = &table->slots[i & table->mask];
		const void *found = slot->handle;

		if (found == handle || !found)
			return slot;
	}
}

uintptr_t handles_get(const struct handles *handles, const void *handle)
{
	struct handle_table *table = handles->table;

	if (!table || !handle)
		return 0;

	const struct handle_slot *slot = probe(table, handle);

	return slot->handle == handle ? slot->value : 0;
}

static void put(struct handle_table *table, const void *handle, uintptr_t value)
{
	struct handle_slot *slot = probe(table, handle);

	table->count += !slot->handle;
	slot->value = value;
	slot->handle = handle;
}

static struct handle_table *enlarged(struct handle_table *table)
{
	const size_t slots = table ? 2 * (table->mask + 1) : 64;
	struct handle_table *larger = calloc(1, sizeof(*larger) + slots * sizeof(larger->slots[0]));

	if (!larger)
		return NULL;
	larger->smaller = table;
	larger->mask = slots - 1;
	for (size_t i = 0; table && i <= table->mask; i++) {
		if (table->slots[i].handle)
			put(larger, table->slots[i].handle, table->slots[i].value);
	}
	return larger;
}

void handles_set(struct handles *handles, const void *handle, uintptr_t value)
{
	if (!handle || handles_get(handles, handle) == value)
		return;
	pthread_mutex_lock(&lock);

	struct handle_table *table = handles->table;

	if (!table || (table->count * 2 > table->mask && !probe(table, handle)->handle))
		table = enlarged(table);
	if (table) {
		put(table, handle, value);
		handles->table = table;
	}
	pthread_mutex_unlock(&lock);
}

void handles_after_fork(void)
{
	pthread_mutex_init(&lock, NULL);
}
