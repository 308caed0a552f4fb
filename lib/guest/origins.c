/* Keeps calls in a ring, and finds them through a table by id. No thread waits for another. */
#include "guest/origins.h"

#include "guest/macros.h"

#include <stdatomic.h>
#include <stddef.h>
#include <sys/mman.h>

/* Work that is reported after this many later calls loses the link to its own. */
#define ROOM (1U << 17)
/* The same for ids, which calls that enqueue nothing use up too. */
#define IDS (1U << 21)
/* Several times as many as a device queues before a launch blocks. */
#define LATEST 8192U

struct slot {
	uint64_t correlation, range;
	const char *call;
	_Atomic uint32_t id; /* stored last */
	uint32_t stack;
	uint32_t label, device; /* stored before `pending` */
	_Atomic uint32_t pending;
	_Atomic bool settled;
	bool hidden;
};

#define BYTES (ROOM * sizeof(struct slot) + IDS * sizeof(uint32_t))

static struct slot *ring;
static _Atomic uint32_t *places;
static _Atomic uint32_t added;

bool origins_start(void)
{
	void *memory =
		mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		return false;
	ring = memory;
	places = (_Atomic uint32_t *)(ring + ROOM);
	return true;
}

void origins_make_room(void)
{
	static bool done;

	if (done || added < LATEST)
		return;
	done = true;
	madvise(ring, BYTES, MADV_POPULATE_WRITE);
}

void origins_add(const struct origin *origin)
{
	const uint32_t place = atomic_fetch_add_explicit(&added, 1, memory_order_relaxed) % ROOM;
	struct slot *slot = &ring[place];

	atomic_store_explicit(&slot->pending, 0, memory_order_relaxed);
	atomic_store_explicit(&slot->settled, false, memory_order_relaxed);
	slot->correlation = origin->correlation;
	slot->range = origin->range;
	slot->call = origin->call;
	slot->stack = origin->stack;
	slot->hidden = origin->hidden;
	atomic_store_explicit(&slot->id, origin->id, memory_order_release);
	atomic_store_explicit(&places[origin->id % IDS], place, memory_order_release);
	/* Otherwise later calls wait for lines that have long left the cache. */
	PREFETCH_FOR_WRITING(&ring[(place + 3) % ROOM]);
	PREFETCH_FOR_WRITING(&places[(origin->id + 32) % IDS]);
}

static struct slot *find(uint32_t id)
{
	/* GCC reads an atomic that is a subscript as if it were not one. */
	struct slot *slot = &ring[atomic_load_explicit(&places[id % IDS], memory_order_acquire)];

	return id && slot->id == id ? slot : NULL;
}

static struct origin origin_of(const struct slot *slot)
{
	return (struct origin){.correlation = slot->correlation,
			       .range = slot->range,
			       .call = slot->call,
			       .id = slot->id,
			       .stack = slot->stack,
			       .hidden = slot->hidden};
}

bool origins_find(uint32_t id, struct origin *origin)
{
	const struct slot *slot = find(id);

	if (slot)
		*origin = origin_of(slot);
	return slot != NULL;
}

void origins_expect(const struct origin *origin)
{
	struct slot *slot = find(origin->id);

	if (!slot)
		return;
	slot->label = origin->label;
	slot->device = origin->device;
	atomic_store_explicit(&slot->pending, origin->pending, memory_order_release);
}

void origins_settle(uint32_t id)
{
	struct slot *slot = find(id);

	if (slot)
		atomic_store_explicit(&slot->settled, true, memory_order_relaxed);
}

void origins_take_pending(void (*take)(const struct origin *origin))
{
	const uint32_t end = added;

	for (uint32_t place = end - LATEST; place != end; place++) {
		struct slot *slot = &ring[place % ROOM];
		const uint32_t pending = slot->pending;

		if (!pending || slot->settled)
			continue;

		struct origin origin = origin_of(slot);

		origin.label = slot->label;
		origin.device = slot->device;
		origin.pending = pending;
		slot->settled = true;
		take(&origin);
	}
}
