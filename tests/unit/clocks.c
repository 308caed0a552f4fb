/* Tests of the conversion of ticks, and of the map of a device's clock. */
#include "guest/clock_map.h"
#include "spool/timebase.h"
#include "unit.h"

static void ticks_follow_a_changing_rate(void **state)
{
	struct timebase timebase = {0};

	timebase_add(&timebase, (struct clock_pair){5000, 3000});
	timebase_add(&timebase, (struct clock_pair){1000, 1000});
	timebase_add(&timebase, (struct clock_pair){3000, 1500});
	timebase_add(&timebase, (struct clock_pair){4000, 1400});
	assert_int_equal(timebase_ns(&timebase, 2000), 1250);
	assert_int_equal(timebase_ns(&timebase, 4000), 2250);
	assert_int_equal(timebase_ns(&timebase, 7000), 4000);
	assert_int_equal(timebase_ns(&timebase, 0), 500);
	assert_int_equal(timebase_ns(&timebase, INT64_MAX), -1);
	timebase_free(&timebase);
}

static void a_long_run_keeps_few_pairs(void **state)
{
	struct timebase timebase = {0};

	for (int64_t i = 1; i <= 200000; i++)
		timebase_add(&timebase, (struct clock_pair){i * 4000, i * 1000});
	assert_true(timebase.pairs.count <= 16384);
	assert_int_equal(timebase_ns(&timebase, 40000400), 10000100);
	timebase_free(&timebase);
}

/* A command every 100 us for 100 s, queued somewhere in a call of 5 us. */
static void follow_drift(int64_t parts_per_million)
{
	struct clock_map map = {0};
	uint64_t seed = 3;

	for (int64_t called = 0; called < 100000000000; called += 100000) {
		const int64_t queued = called + draw_below(&seed, 5000);
		const int64_t device = 777000000000 + queued + queued * parts_per_million / 1000000;

		if (!map.known)
			clock_map_start(&map, called - device, called + 5000 - device, NULL, 0);

		const int64_t mapped =
			device + clock_map_fit(&map, called - device, called + 5000 - device);

		assert_in_range(mapped, called, called + 5000);
	}
}

static void a_drifting_device_stays_inside_its_calls(void **state)
{
	follow_drift(200);
	follow_drift(-200);
}

static void a_host_clock_is_recognised_and_kept(void **state)
{
	static const int64_t likely[] = {0, 138000};
	struct clock_map map = {0};

	clock_map_start(&map, 130000, 150000, likely, 2);
	assert_int_equal(clock_map_fit(&map, 137000, 139000), 138000);
	assert_int_equal(clock_map_fit(&map, 140000, 139000), 140000);
}

UNIT_GROUP(test_clocks)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ticks_follow_a_changing_rate),
		cmocka_unit_test(a_long_run_keeps_few_pairs),
		cmocka_unit_test(a_drifting_device_stays_inside_its_calls),
		cmocka_unit_test(a_host_clock_is_recognised_and_kept),
	};

	return cmocka_run_group_tests_name("clocks", tests, NULL, NULL);
}
