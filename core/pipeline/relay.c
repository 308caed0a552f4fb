/*
 * A ring of parcels, which the reading thread fills and a worker consumes. Records are not copied:
 * the decoders give up the memory that holds them, and a parcel frees it when it is next filled.
 * When the worker falls behind, the reading thread does the shared work of the parcels that wait.
 */
#include "pipeline/relay.h"

#include "base/worker.h"
#include "pipeline/merge.h"

#include <sched.h>

/* Fewer take a few ms, which a thread would not shorten. */
#define RECORDS_WITHOUT_THREAD 50000
#define PARCELS 16
/* Waking a thread takes about as long as a parcel does, so each sleeps for this many. */
#define PARCELS_PER_WAKE (PARCELS / 2)
#define PARCELS_WHEN_BEHIND (PARCELS * 3 / 4)
#define PARCEL_RECORDS 1024
#define PARCEL_KEPT_BYTES (1U << 20)

_Static_assert(PARCEL_RECORDS >= MERGE_BATCH, "a batch fits a parcel");

struct delivery {
	relay_fn consume, shared;
	size_t count;
};

struct parcel {
	const struct gpuprof_record *records[PARCEL_RECORDS];
	size_t count;
	VEC(struct delivery) deliveries;
	VEC(void *) kept; /* the decoders' memory, for its records and those of earlier parcels */
	size_t kept_bytes;
};

struct relay {
	struct source *source;
	void *context;
	bool may_start;
	uint64_t records; /* so far, while there is no thread */
	struct parcel *parcels; /* NULL until there is one */
	struct worker worker;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	uint64_t sent, consumed; /* parcels */
	uint64_t claimed; /* the parcels whose shared work a thread has begun */
	bool worker_shares; /* it is at that work now */
	bool draining, closed;
};

/* The lock is held before and after, but not during. */
static void consume(struct relay *relay, uint64_t number, bool shared)
{
	const struct parcel *parcel = &relay->parcels[number % PARCELS];
	const struct gpuprof_record *const *records = parcel->records;

	pthread_mutex_unlock(&relay->lock);
	vec_each (delivery, &parcel->deliveries) {
		const relay_fn consumer = shared ? delivery->shared : delivery->consume;

		if (consumer)
			consumer(relay->context, records, delivery->count);
		records += delivery->count;
	}
	pthread_mutex_lock(&relay->lock);
}

static void *work(void *context)
{
	struct relay *relay = context;

	pthread_mutex_lock(&relay->lock);
	while (!relay->closed) {
		if (relay->consumed == relay->sent) {
			pthread_cond_wait(&relay->changed, &relay->lock);
			continue;
		}
		consume(relay, relay->consumed, false);
		if (relay->claimed == relay->consumed) {
			relay->worker_shares = true;
			consume(relay, relay->claimed++, true);
			relay->worker_shares = false;
		}
		if (relay->sent - ++relay->consumed == (relay->draining ? 0 : PARCELS_PER_WAKE))
			pthread_cond_broadcast(&relay->changed);
	}
	pthread_mutex_unlock(&relay->lock);
	return NULL;
}

static struct parcel *open_parcel(const struct relay *relay)
{
	return &relay->parcels[relay->sent % PARCELS];
}

static void empty(struct parcel *parcel)
{
	vec_each (memory, &parcel->kept)
		free(*memory);
	parcel->count = parcel->deliveries.count = parcel->kept.count = parcel->kept_bytes = 0;
}

/* It claims all that were sent, so the worker has none to claim until this has returned. */
static void help_worker(struct relay *relay)
{
	uint64_t number = relay->claimed;

	for (relay->claimed = relay->sent; number < relay->sent; number++)
		consume(relay, number, true);
}

/* Sends the open parcel. Returns when the next is free or, to drain, when all are. */
static void ship(struct relay *relay, bool drain)
{
	pthread_mutex_lock(&relay->lock);
	relay->draining = drain;
	if (++relay->sent - relay->consumed == PARCELS_PER_WAKE || drain)
		pthread_cond_broadcast(&relay->changed);
	if (relay->sent - relay->consumed >= PARCELS_WHEN_BEHIND && !relay->worker_shares)
		help_worker(relay);
	while (relay->sent - relay->consumed >= (drain ? 1 : PARCELS))
		pthread_cond_wait(&relay->changed, &relay->lock);
	pthread_mutex_unlock(&relay->lock);
	empty(open_parcel(relay));
}

static void drain(void *relay)
{
	ship(relay, true);
}

static void keep(void *relay, void *memory, size_t size)
{
	struct parcel *parcel = open_parcel(relay);

	*vec_add(&parcel->kept) = memory;
	parcel->kept_bytes += size;
	if (parcel->kept_bytes >= PARCEL_KEPT_BYTES)
		ship(relay, false);
}

static void start(struct relay *relay)
{
	cpu_set_t allowed;

	relay->may_start = false;
	if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0 && CPU_COUNT(&allowed) < 2)
		return;
	relay->parcels = xcalloc(PARCELS, sizeof(*relay->parcels));
	if (!worker_start(&relay->worker, work, relay))
		return;
	relay->source->keeper = (struct keeper){keep, relay};
	relay->source->catalog.before_change = drain;
	relay->source->catalog.watcher = relay;
}

struct relay *relay_open(struct source *source, void *context, bool may_start_thread)
{
	struct relay *relay = xcalloc(1, sizeof(*relay));

	*relay = (struct relay){.source = source,
				.context = context,
				.may_start = may_start_thread,
				.lock = PTHREAD_MUTEX_INITIALIZER,
				.changed = PTHREAD_COND_INITIALIZER};
	return relay;
}

void relay_send(struct relay *relay, relay_fn consumer, relay_fn shared,
		const struct gpuprof_record *const *records, size_t count)
{
	if (!relay->worker.started) {
		consumer(relay->context, records, count);
		if (shared)
			shared(relay->context, records, count);
		relay->records += count;
		if (relay->may_start && relay->records >= RECORDS_WITHOUT_THREAD)
			start(relay);
		return;
	}
	if (count > PARCEL_RECORDS - open_parcel(relay)->count)
		ship(relay, false);

	struct parcel *parcel = open_parcel(relay);

	memcpy(parcel->records + parcel->count, records, count * sizeof(*records));
	parcel->count += count;
	*vec_add(&parcel->deliveries) = (struct delivery){consumer, shared, count};
}

static void stop(struct relay *relay)
{
	drain(relay);
	pthread_mutex_lock(&relay->lock);
	relay->closed = true;
	pthread_cond_broadcast(&relay->changed);
	pthread_mutex_unlock(&relay->lock);
	worker_join(&relay->worker);
	relay->source->keeper = (struct keeper){0};
	relay->source->catalog.before_change = NULL;
}

void relay_close(struct relay *relay)
{
	if (relay->worker.started)
		stop(relay);
	for (size_t i = 0; relay->parcels && i < PARCELS; i++) {
		empty(&relay->parcels[i]);
		vec_free(&relay->parcels[i].kept);
		vec_free(&relay->parcels[i].deliveries);
	}
	free(relay->parcels);
	free(relay);
}
