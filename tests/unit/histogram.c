#include "analysis/histogram.h"

#include "base/mem.h"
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

UNIT_GROUP(test_histogram)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(every_rank_is_within_one_percent)};

	return cmocka_run_group_tests_name("histogram", tests, NULL, NULL);
}
