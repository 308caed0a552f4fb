/* Tests of how the relay splits work between its two threads. */
#include "pipeline/relay.h"
#include "pipeline/merge.h"
#include "unit.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <time.h>

enum {
	BATCHES = 2000,
	PATIENCE_S = 60,
};

struct consumers {
	struct source source; /* it has a keeper while there is a worker */
	pthread_t reader;
	size_t consumed, shared; /* batches so far */
	bool disordered[2];
	sem_t helped;
	bool worker_waited, reader_helped;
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

static void the_reader_takes_shared_work_from_a_worker_that_lags(void **state)
{
	struct consumers own = {.reader = pthread_self()};
	const struct gpuprof_record *records[MERGE_BATCH];
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0 && CPU_COUNT(&allowed) < 2)
		skip();
	sem_init(&own.helped, 0, 0);

	struct relay *relay = relay_open(&own.source, &own, true);

	for (size_t batch = 0; batch < BATCHES; batch++) {
		for (size_t i = 0; i < MERGE_BATCH; i++)
			records[i] = &batches[batch];
		relay_send(relay, consume, share, records, MERGE_BATCH);
	}
	relay_close(relay);
	sem_destroy(&own.helped);
	assert_true(own.reader_helped);
	assert_int_equal(own.consumed, BATCHES);
	assert_int_equal(own.shared, BATCHES);
	assert_false(own.disordered[0] || own.disordered[1]);
}

UNIT_GROUP(test_relay)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_reader_takes_shared_work_from_a_worker_that_lags),
	};

	return cmocka_run_group_tests_name("relay", tests, NULL, NULL);
}
