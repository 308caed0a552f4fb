/* Keeps calls in a ring, sorted by id. Only racing threads arrive out of order. */
#include "guest/origins.h"

#include <pthread.h>
#include <stdlib.h>

/* Work that is reported after this many later calls loses the link to its own. */
#define ROOM (1U << 17)
/* Several times as many as a device queues before a launch blocks. */
#define LATEST 8192U

static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static struct origin *ring;
static uint64_t added, last_found;

static struct origin *at(uint64_t place)
{
	return &ring[place % ROOM];
}

static uint64_t oldest(void)
{
	return added > ROOM ? added - ROOM : 0;
}

/* Ids wrap. */
static bool is_before(uint32_t a, uint32_t b)
{
	return (int32_t)(a - b) < 0;
}

bool origins_start(void)
{
	ring = calloc(ROOM, sizeof(*ring));
	return ring != NULL;
}

void origins_add(const struct origin *origin)
{
	pthread_mutex_lock(&lock);

	uint64_t place = added++;

	for (; place > oldest() && is_before(origin->id, at(place - 1)->id); place--)
		*at(place) = *at(place - 1);
	*at(place) = *origin;
	/* Otherwise the unlocking waits for a line that has long left the cache. */
	__builtin_prefetch(at(added + 2), 1);
	pthread_mutex_unlock(&lock);
}

static uint64_t search(uint32_t id)
{
	uint64_t low = oldest(), high = added;

	if (last_found >= low && last_found < high && at(last_found)->id == id)
		return last_found;
	if (last_found + 1 >= low && last_found + 1 < high && at(last_found + 1)->id == id)
		return last_found + 1;
	while (low < high) {
		const uint64_t middle = low + (high - low) / 2;

		if (is_before(at(middle)->id, id))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct origin *find(uint32_t id)
{
	last_found = search(id);
	return last_found < added && at(last_found)->id == id ? at(last_found) : NULL;
}

bool origins_find(uint32_t id, struct origin *origin)
{
	pthread_mutex_lock(&lock);

	const struct origin *found = find(id);

	if (found)
		*origin = *found;
	pthread_mutex_unlock(&lock);
	return found != NULL;
}

void origins_expect(const struct origin *origin)
{
	pthread_mutex_lock(&lock);

	struct origin *found =
		added && at(added - 1)->id == origin->id ? at(added - 1) : find(origin->id);

	if (found && !found->settled)
		*found = *origin;
	pthread_mutex_unlock(&lock);
}

void origins_settle(uint32_t id)
{
	pthread_mutex_lock(&lock);

	struct origin *found = find(id);

	if (found) {
		found->settled = true;
		found->pending = 0;
	}
	pthread_mutex_unlock(&lock);
}

void origins_take_pending(void (*take)(const struct origin *origin))
{
	pthread_mutex_lock(&lock);
	for (uint64_t place = added > LATEST ? added - LATEST : 0; place < added; place++) {
		if (at(place)->pending) {
			take(at(place));
			at(place)->pending = 0;
		}
	}
	pthread_mutex_unlock(&lock);
}
