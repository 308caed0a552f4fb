/* Tests of the parsing of options' values. */
#include "config/value.h"
#include "host/memory.h"
#include "unit.h"

static void good_values_give_their_numbers(void **state)
{
	static const struct {
		uint32_t type;
		const char *text;
		int64_t number;
	} cases[] = {
		{GPUPROF_OPTION_TIME, "200ms", 200000000},
		{GPUPROF_OPTION_TIME, "1.5 S", 1500000000},
		{GPUPROF_OPTION_TIME, "2m", 120000000000},
		{GPUPROF_OPTION_TIME, "1.5h", 5400000000000},
		{GPUPROF_OPTION_TIME, ".1us", 100},
		{GPUPROF_OPTION_TIME, "0", 0},
		{GPUPROF_OPTION_TIME, "123456789012345ns", 123456789012345},
		{GPUPROF_OPTION_SIZE, "64M", 64 << 20},
		{GPUPROF_OPTION_SIZE, "12", 12},
		{GPUPROF_OPTION_NUMBER, "010", 10},
		{GPUPROF_OPTION_NUMBER, "0x2A", 42},
		{GPUPROF_OPTION_BOOL, "On", 1},
		{GPUPROF_OPTION_BOOL, "FALSE", 0},
	};

	for (size_t i = 0; i < LENGTH(cases); i++) {
		const struct gpuprof_option option = {.type = cases[i].type};
		struct value value = {.number = -1};

		assert_null(value_parse(&option, cases[i].text, NULL, &value));
		assert_int_equal(value.number, cases[i].number);
		free(value.text);
	}
}

static void bad_values_say_what_would_do(void **state)
{
	static const struct {
		uint32_t type;
		const char *text, *advice;
	} cases[] = {
		{GPUPROF_OPTION_TIME, "200", "'200ms'"},
		{GPUPROF_OPTION_TIME, "5secs", "'5sec'"},
		{GPUPROF_OPTION_TIME, "-1s", "such as 200ms"},
		{GPUPROF_OPTION_TIME, "1,5s", "such as 200ms"},
		{GPUPROF_OPTION_TIME, "nans", "such as"},
		{GPUPROF_OPTION_TIME, "1e30s", "too large"},
		{GPUPROF_OPTION_NUMBER, "1.5", "whole"},
		{GPUPROF_OPTION_NUMBER, "99999999999999999999", "too large"},
		{GPUPROF_OPTION_BOOL, "ture", "'true'"},
	};

	for (size_t i = 0; i < LENGTH(cases); i++) {
		const struct gpuprof_option option = {.type = cases[i].type};
		struct value value = {0};
		char *problem = value_parse(&option, cases[i].text, NULL, &value);

		assert_true(problem && strstr(problem, cases[i].advice));
		assert_null(value.text);
		free(problem);
	}
}

UNIT_GROUP(test_values)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(good_values_give_their_numbers),
		cmocka_unit_test(bad_values_say_what_would_do),
	};

	return cmocka_run_group_tests_name("values", tests, NULL, NULL);
}
