/* Tests of the ring of origins, where a slot is reused while it is read. */
#include "guest/origins.h"
#include "unit.h"

#include <pthread.h>
#include <stdatomic.h>

#define CALLS 2000000U

static _Atomic uint32_t latest;

static void *add_calls(void *context)
{
	for (uint32_t id = 1; id <= CALLS; id++) {
		origins_add(&(const struct origin){
			.correlation = id, .range = id, .id = id, .stack = id});
		atomic_store_explicit(&latest, id, memory_order_release);
	}
	return NULL;
}

/* The reader stays with an id until it is gone, so it is there when the slot is reused. */
static void a_late_record_gets_its_own_call_or_none(void **state)
{
	uint64_t mixed = 0;
	struct origin origin;
	pthread_t writer;

	assert_true(origins_start());
	assert_int_equal(pthread_create(&writer, NULL, add_calls, NULL), 0);
	for (uint32_t id = 1; latest < CALLS;) {
		if (origins_find(id, &origin))
			mixed += origin.correlation != id || origin.range != id ||
				 origin.stack != id;
		else if (id < latest)
			id = id + 64 < latest ? id + 64 : latest;
	}
	pthread_join(writer, NULL);
	assert_int_equal(mixed, 0);
	assert_false(origins_find(1, &origin));
	assert_true(origins_find(CALLS, &origin));
	assert_int_equal(origin.range, CALLS);
}

UNIT_GROUP(test_origins)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_late_record_gets_its_own_call_or_none),
	};

	return cmocka_run_group_tests_name("origins", tests, NULL, NULL);
}
