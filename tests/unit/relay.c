/* Tests of how the relay splits work between its two threads. */
#include "pipeline/relay.h"
#include "pipeline/merge.h"
#include "unit.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum {
	BATCHES = 2000,
	PATIENCE_S = 60,
	STALL_US = 50000,
};

struct consumers {
	struct source source; /* it has a keeper while there is a worker */
	pthread_t reader;
	size_t consumed, shared; /* batches so far */
	bool disordered[2];
	sem_t helped;
	bool worker_waited, reader_helped;
	_Atomic bool worker_stalled, is_sharing, overlapped;
};

static struct gpuprof_record batches[BATCHES];

/* The worker stalls in its first batch until the reader has done the shared work of that one. */
static void consume(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct consumers *own = context;

	own->disordered[0] |= records[count - 1] != &batches[own->consumed++];
	if (own->worker_waited || pthread_equal(pthread_self(), own->reader))
		return;
	own->worker_waited = true;
	own->reader_helped =
		sem_timedwait(&own->helped, &(struct timespec){time(NULL) + PATIENCE_S}) == 0;
}

static void share(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct consumers *own = context;

	own->disordered[1] |= records[count - 1] != &batches[own->shared++];
	if (own->source.keeper.keep && pthread_equal(pthread_self(), own->reader))
		sem_post(&own->helped);
}

static void ignore(void *context, const struct gpuprof_record *const *records, size_t count)
{
}

/* The worker stalls in its first shared work, for long enough that the ring fills. */
static void share_slowly(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct consumers *own = context;

	if (atomic_exchange(&own->is_sharing, true))
		own->overlapped = true;
	if (!pthread_equal(pthread_self(), own->reader) &&
	    !atomic_exchange(&own->worker_stalled, true))
		usleep(STALL_US);
	own->is_sharing = false;
}

static void send_all(struct consumers *own, relay_fn consumer, relay_fn shared)
{
	const struct gpuprof_record *records[MERGE_BATCH];
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0 && CPU_COUNT(&allowed) < 2)
		skip();

	struct relay *relay = relay_open(&own->source, own, true);

	for (size_t batch = 0; batch < BATCHES; batch++) {
		for (size_t i = 0; i < MERGE_BATCH; i++)
			records[i] = &batches[batch];
		relay_send(relay, consumer, shared, records, MERGE_BATCH);
		/* Or the reader might take all of the shared work. */
		if (shared == share_slowly && own->source.keeper.keep && !own->worker_stalled)
			usleep(100);
	}
	relay_close(relay);
}

static void the_reader_takes_shared_work_from_a_worker_that_lags(void **state)
{
	struct consumers own = {.reader = pthread_self()};

	sem_init(&own.helped, 0, 0);
	send_all(&own, consume, share);
	sem_destroy(&own.helped);
	assert_true(own.reader_helped);
	assert_int_equal(own.consumed, BATCHES);
	assert_int_equal(own.shared, BATCHES);
	assert_false(own.disordered[0] || own.disordered[1]);
}

static void the_reader_keeps_out_of_shared_work_that_the_worker_is_at(void **state)
{
	struct consumers own = {.reader = pthread_self()};

	send_all(&own, ignore, share_slowly);
	assert_true(own.worker_stalled);
	assert_false(own.overlapped);
}

UNIT_GROUP(test_relay)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_reader_takes_shared_work_from_a_worker_that_lags),
		cmocka_unit_test(the_reader_keeps_out_of_shared_work_that_the_worker_is_at),
	};

	return cmocka_run_group_tests_name("relay", tests, NULL, NULL);
}
