/*
 * Gives ids to names, labels, devices and tracks. Looking one up takes no lock.
 *
 * The dictionary lives in private memory and is copied to the spool, so that a forked child can
 * copy it again to a spool of its own and probes can keep their ids.
 */
#include "guest/hash.h"
#include "recorder/internal.h"

#include <string.h>
#include <sys/mman.h>

#define MIB (UINT32_C(1) << 20)
/* What an item takes beside its own bytes: malloc's header, and slots in all the tables. */
#define ITEM_OVERHEAD 64
/* Past its kind's limit, for the items that stand for the others. */
#define SPARE_SIZE (MIB / 4)
#define OTHERS "(others)"

/* Each kind has its own, so that a flood of one leaves the others whole. */
static const struct {
	uint32_t size;
	const char *plural;
} limits[DEFINITION_KINDS] = {
	[DEFINE_TEXT] = {8 * MIB, "texts"},
	[DEFINE_LABEL] = {8 * MIB, "names"},
	[DEFINE_DEVICE] = {1 * MIB, "devices"},
	[DEFINE_TRACK] = {2 * MIB, "tracks"},
	[DEFINE_THREAD] = {8 * MIB, "threads"},
	[DEFINE_WARNING] = {1 * MIB, "warnings"},
	[DEFINE_NAME] = {1 * MIB, NULL}, /* the rest go into their records */
	[DEFINE_ADDRESS] = {16 * MIB, "addresses in stacks"},
	[DEFINE_LINE] = {8 * MIB, "lines in stacks"},
	[DEFINE_STACK] = {16 * MIB, "stacks"},
	[DEFINE_PROPERTY] = {1 * MIB, "properties of devices"},
};

struct item {
	struct item *next; /* by id */
	uint64_t hash;
	uint32_t id;
	struct definition *definition; /* follows this struct */
};

struct table {
	struct table *smaller; /* kept, since a reader may still be in it */
	size_t mask;
	struct item *_Atomic slots[];
};

struct query {
	uint32_t kind, number;
	uint64_t hash;
	const char *strings[DEFINITION_STRINGS];
	size_t lengths[DEFINITION_STRINGS];
};

static struct table *_Atomic table;
static struct item *first, *last;
static struct item *unflushed;
static struct spool_chunk *tail;
static _Atomic uint32_t used[DEFINITION_KINDS];

static bool matches(const struct item *item, const struct query *query)
{
	const struct definition *definition = item->definition;
	const char *text = definition->strings;

	if (item->hash != query->hash || definition->kind != query->kind ||
	    definition->number != query->number)
		return false;
	for (size_t i = 0; i < DEFINITION_STRINGS; i++) {
		if (strncmp(text, query->strings[i], query->lengths[i]) != 0 ||
		    text[query->lengths[i]])
			return false;
		text += query->lengths[i] + 1;
	}
	return true;
}

static uint32_t find(const struct query *query)
{
	const struct table *current = table;

	for (size_t i = query->hash; current; i++) {
		const struct item *item = current->slots[i & current->mask];

		if (!item)
			break;
		if (matches(item, query))
			return item->id;
	}
	return 0;
}

static void place(struct table *into, struct item *item)
{
	size_t i = item->hash;

	while (into->slots[i & into->mask])
		i++;
	into->slots[i & into->mask] = item;
}

static bool make_room(void)
{
	struct table *current = table;

	if (current && (!last || (size_t)last->id * 2 < current->mask))
		return true;

	const size_t slots = current ? (current->mask + 1) * 2 : 512;
	struct table *larger =
		pool_take(sizeof(*larger) + slots * sizeof(larger->slots[0]), sizeof(void *));

	if (!larger)
		return false;
	larger->smaller = current;
	larger->mask = slots - 1;
	for (struct item *item = first; item; item = item->next)
		place(larger, item);
	table = larger;
	return true;
}

static uint32_t add(const struct query *query)
{
	size_t size = sizeof(struct definition);

	for (size_t i = 0; i < DEFINITION_STRINGS; i++)
		size += query->lengths[i] + 1;
	size = (size + 7) & ~(size_t)7;

	struct item *item = make_room() ? pool_take(sizeof(*item) + size, sizeof(void *)) : NULL;

	if (!item)
		return 0;
	used[query->kind] += (uint32_t)(sizeof(*item) + size + ITEM_OVERHEAD);
	*item = (struct item){NULL, query->hash, last ? last->id + 1 : 1, (void *)(item + 1)};
	*item->definition = (struct definition){(uint32_t)size, query->kind, query->number};

	char *text = item->definition->strings;

	for (size_t i = 0; i < DEFINITION_STRINGS; i++) {
		memcpy(text, query->strings[i], query->lengths[i]);
		text += query->lengths[i] + 1;
	}
	*(last ? &last->next : &first) = item;
	last = item;
	if (!unflushed)
		unflushed = item;
	/* Ids alone do not make a spool: a process may take some and record nothing. */
	if (process.header || query->kind == DEFINE_WARNING)
		dictionary_flush();
	place(table, item);
	return item->id;
}

/* Returns 0 for a new item if its kind takes `limit` bytes already. */
static uint32_t intern(enum definition_kind kind, uint32_t number,
		       const char *const strings[DEFINITION_STRINGS], uint32_t limit)
{
	struct query query = {.kind = kind, .number = number, .hash = hash_word(kind, number)};

	for (size_t i = 0; i < DEFINITION_STRINGS; i++) {
		query.strings[i] = strings[i] ? strings[i] : "";
		query.lengths[i] = strnlen(query.strings[i], SPOOL_MAX_NAME);
		query.hash = hash_bytes(query.hash, query.strings[i], query.lengths[i]);
	}

	uint32_t id = find(&query);

	if (!id && used[kind] < limit) {
		process_lock();
		id = find(&query);
		if (!id)
			id = add(&query);
		process_unlock();
	}
	return id;
}

static uint32_t intern_others(enum definition_kind kind, uint32_t number,
			      const char *const strings[DEFINITION_STRINGS])
{
	const char *const others[DEFINITION_STRINGS] = {
		OTHERS, kind == DEFINE_DEVICE ? OTHERS : strings[1], strings[2], strings[3]};
	const bool dropped = kind == DEFINE_WARNING || kind >= DEFINE_ADDRESS;
	char warning[128];

	stpcpy(stpcpy(stpcpy(warning, "a process had too many distinct "), limits[kind].plural),
	       dropped ? ": later ones are left out" : ": later ones count as " OTHERS);
	intern(DEFINE_WARNING, 0, (const char *const[DEFINITION_STRINGS]){warning}, UINT32_MAX);
	if (dropped)
		return 0;
	if (kind == DEFINE_THREAD)
		return intern(DEFINE_TRACK, 0, others, UINT32_MAX);
	return intern(kind, number, others, limits[kind].size + SPARE_SIZE);
}

uint32_t dictionary_intern(enum definition_kind kind, uint32_t number,
			   const char *const strings[DEFINITION_STRINGS])
{
	const uint32_t id = intern(kind, number, strings, limits[kind].size);

	return id || used[kind] < limits[kind].size ? id : intern_others(kind, number, strings);
}

uint32_t dictionary_rename(uint32_t label, const char *name)
{
	return intern(DEFINE_NAME, label, (const char *const[DEFINITION_STRINGS]){name},
		      limits[DEFINE_NAME].size);
}

/* What finds no room waits for the next try. The packer counts records that it cannot name. */
void dictionary_flush(void)
{
	for (; unflushed; unflushed = unflushed->next) {
		const struct definition *definition = unflushed->definition;

		if (!tail || tail->used + definition->size > SPOOL_CHUNK_ROOM) {
			uint32_t index = 0;
			struct spool_chunk *fresh = spool_claim(CHUNK_DICTIONARY, &index);

			if (!fresh)
				return;
			*(tail ? &tail->next_dictionary : &process.header->first_dictionary) =
				index + 1;
			/* It stays in the spool, and leaves the program's resident memory. */
			if (tail)
				madvise(tail, SPOOL_CHUNK_SIZE, MADV_DONTNEED);
			tail = fresh;
		}
		memcpy((char *)tail->data + tail->used, definition, definition->size);
		tail->used += definition->size;
	}
}

void dictionary_forget_spool(void)
{
	unflushed = first;
	tail = NULL;
}
