/* Tests of the ring of origins, where a slot is reused while it is read. */
#include "guest/origins.h"
#include "guest/macros.h"
#include "unit.h"

#include <pthread.h>
#include <stdatomic.h>

#define CALLS 2000000U

static _Atomic uint32_t latest;

static void *add_calls(void *context)
{
	for (uint32_t id = 1; id <= CALLS; id++) {
		origins_add(
			&(struct origin){.correlation = id, .range = id, .id = id, .stack = id});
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

static uint32_t taken_labels; /* a decimal digit for each */

static void take(const struct origin *origin)
{
	taken_labels = taken_labels * 10 + origin->label;
}

static void expect(struct origin *origin, uint32_t label)
{
	origin->label = label;
	origin->pending = 1;
	origins_expect(origin);
}

static void pending_work_is_taken_once_and_oldest_first(void **state)
{
	struct origin calls[] = {{.id = 7}, {.id = 9}, {.id = 10}, {.id = 14}};

	assert_true(origins_start());
	for (size_t i = 0; i < LENGTH(calls); i++)
		origins_add(&calls[i]);
	expect(&calls[3], 3);
	expect(&calls[1], 1);
	expect(&calls[2], 2);
	origins_settle(10);
	taken_labels = 0;
	origins_take_pending(take);
	origins_take_pending(take);
	assert_int_equal(taken_labels, 13);
}

static void a_call_that_returns_late_leaves_its_reused_slot_alone(void **state)
{
	struct origin late = {.id = 1}, other = {.id = 1};

	assert_true(origins_start());
	origins_add(&late);
	expect(&late, 1);
	do {
		other.id++;
		origins_add(&other);
	} while (other.place != late.place);
	expect(&late, 1);
	taken_labels = 0;
	origins_take_pending(take);
	assert_int_equal(taken_labels, 0);
	expect(&other, 2);
	origins_take_pending(take);
	assert_int_equal(taken_labels, 2);
}

UNIT_GROUP(test_origins)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_late_record_gets_its_own_call_or_none),
		cmocka_unit_test(pending_work_is_taken_once_and_oldest_first),
		cmocka_unit_test(a_call_that_returns_late_leaves_its_reused_slot_alone),
	};

	return cmocka_run_group_tests_name("origins", tests, NULL, NULL);
}
