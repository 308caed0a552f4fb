/* Keeps calls in a ring, and finds them through a table by id. No thread waits for another. */
#include "guest/origins.h"

#include "guest/macros.h"
#include "guest/relaxed.h"

#include <stddef.h>
#include <sys/mman.h>

/* Work that is reported after this many later calls loses the link to its own. */
#define ROOM (1U << 17)
/* The same for ids, which calls that enqueue nothing use up too. */
#define IDS (1U << 21)
/* Several times as many as a device queues before a launch blocks. */
#define LATEST 8192U

/* A slot can be reused while it is read. Its id is 0 meanwhile, so a reader checks that last. */
struct slot {
	_Atomic uint64_t correlation, range;
	const char *_Atomic call;
	_Atomic uint32_t id, stack;
	_Atomic uint32_t label, device; /* stored before `pending` */
	_Atomic uint32_t pending;
	_Atomic bool settled, hidden;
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

void origins_add(struct origin *origin)
{
	const uint32_t place = atomic_fetch_add_explicit(&added, 1, memory_order_relaxed) % ROOM;
	struct slot *slot = &ring[place];

	origin->place = place;
	SET(slot->id, 0);
	atomic_thread_fence(memory_order_release);
	SET(slot->pending, 0);
	SET(slot->settled, false);
	SET(slot->correlation, origin->correlation);
	SET(slot->range, origin->range);
	SET(slot->call, origin->call);
	SET(slot->stack, origin->stack);
	SET(slot->hidden, origin->hidden);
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

/* Leaves `origin` alone unless the slot still has that id afterwards. */
static bool read_slot(const struct slot *slot, uint32_t id, struct origin *origin)
{
	const struct origin copy = {.correlation = GET(slot->correlation),
				    .range = GET(slot->range),
				    .call = GET(slot->call),
				    .id = id,
				    .stack = GET(slot->stack),
				    .hidden = GET(slot->hidden)};

	atomic_thread_fence(memory_order_acquire);
	if (!id || GET(slot->id) != id)
		return false;
	*origin = copy;
	return true;
}

bool origins_find(uint32_t id, struct origin *origin)
{
	const struct slot *slot = find(id);

	return slot && read_slot(slot, id, origin);
}

void origins_expect(const struct origin *origin)
{
	struct slot *slot = &ring[origin->place];

	if (!origin->id || slot->id != origin->id)
		return;
	SET(slot->label, origin->label);
	SET(slot->device, origin->device);
	atomic_store_explicit(&slot->pending, origin->pending, memory_order_release);
}

void origins_settle(uint32_t id)
{
	struct slot *slot = find(id);

	if (slot)
		SET(slot->settled, true);
}

void origins_take_pending(void (*take)(const struct origin *origin))
{
	const uint32_t end = added;

	for (uint32_t place = end - LATEST; place != end; place++) {
		struct slot *slot = &ring[place % ROOM];
		const uint32_t id = slot->id, pending = slot->pending;

		if (!pending || slot->settled)
			continue;

		const uint32_t label = GET(slot->label), device = GET(slot->device);
		struct origin origin;

		if (!read_slot(slot, id, &origin))
			continue;
		origin.label = label;
		origin.device = device;
		origin.pending = pending;
		slot->settled = true;
		take(&origin);
	}
}
