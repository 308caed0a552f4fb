/* Tests of percentiles against sorted values. */
#include "analysis/stats/histogram.h"

#include "host/memory.h"
#include "unit.h"

#include <math.h>

static int compare(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void every_rank_is_within_one_percent(void **state)
{
	enum {
		COUNT = 5000
	};
	static uint64_t values[COUNT];
	struct histogram histogram = {0};
	uint64_t seed = 7;

	for (size_t i = 0; i < COUNT; i++) {
		const uint64_t bits = draw(&seed);

		values[i] = bits >> (3 + draw(&seed) % 61);
		histogram_add(&histogram, values[i]);
	}
	qsort(values, COUNT, sizeof(values[0]), compare);
	for (size_t i = 0; i < COUNT; i++) {
		const double found = (double)histogram_value(&histogram, i + 1);

		assert_true(fabs(found - (double)values[i]) <= 0.008 * (double)values[i]);
	}
	assert_true(histogram.length * sizeof(*histogram.counts) <= 30 << 10);
	histogram_free(&histogram);
}

static void few_values_take_no_memory(void **state)
{
	uint64_t seed = 3;

	for (size_t round = 0; round < 2000; round++) {
		const size_t count = 1 + round % 12;
		const uint64_t weight = round % 5 ? 1 : 30000;
		struct histogram histogram = {0};
		uint64_t values[12];

		for (size_t i = 0; i < count; i++)
			histogram_add_many(&histogram, values[i] = draw(&seed) % 10 * 7, weight);
		qsort(values, count, sizeof(values[0]), compare);
		for (size_t i = 0; i < count; i++) {
			assert_int_equal(histogram_value(&histogram, i * weight + 1), values[i]);
			assert_int_equal(histogram_value(&histogram, (i + 1) * weight), values[i]);
		}
		assert_true(count > HISTOGRAM_FEW || weight > 1 || !histogram.counts);
		histogram_free(&histogram);
	}
}

UNIT_GROUP(test_histogram)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_rank_is_within_one_percent),
		cmocka_unit_test(few_values_take_no_memory),
	};

	return cmocka_run_group_tests_name("histogram", tests, NULL, NULL);
}
