/* The rewriter's refusals, and the decoder's numbers against libc's. */
#include "../../plugins/printf/decode/render.h"
#include "../../plugins/printf/rewrite/rewrite.h"

#include <stdarg.h>
#include <stdio.h>

/* It needs those above. */
#include <cmocka.h>

static struct arena arena;

struct rewriting {
	const char *source;
	const char *options;
	struct rewritten result;
	bool names_printf;
};

static void rewrite_source(void *context)
{
	struct rewriting *job = context;
	const struct input input = {job->source, job->options ? job->options : ""};
	const struct unit unit = unit_flatten(&arena, &input);
	const bool *taken = memset(arena_alloc(&arena, unit.branches), true, unit.branches);

	job->names_printf = unit.names_printf;
	job->result = rewrite(&arena, &unit, &taken, 1, "");
}

static void refusals_say_where_and_why(void **state)
{
	static const char *const cases[][2] = {
		{"void f(constant char *s) {\nprintf(s); }",
		 "line 2: printf's format is not a string literal"},
		{"void f() { printf(); }", "line 1: printf's format is not a string literal"},
		{"void f() { printf(\"%d %d\", 1); }",
		 "line 1: printf has fewer arguments than its format takes"},
		{"#line 9 \"x.cl\"\nvoid f() { printf(\"%*d\", 1, 2); }",
		 "x.cl:9: %* is not a conversion of OpenCL C"},
		{"void f() { (printf)(\"x\"); }",
		 "line 1: printf is not simply called, inside a function"},
		{"int printf(constant char *s, ...) { return 0; }",
		 "line 1: printf is not simply called, inside a function"},
		{"#if 1\n#include NAME\n#endif\nvoid f() { printf(\"x\"); }",
		 "line 2: " UNSEEN_HEADER},
		{"#define x (x + 1)\n#define P printf(\"%d\", x)\nvoid f(int x) {\nP; }",
		 "line 4: a macro that prints also uses x, which is defined by itself"},
		{"void f() { printf(\"what?\?!\"); }",
		 "line 1: a string has a trigraph, which compilers differ on"},
		{"void f() {\nprintf(\"x\");", "line 1: a bracket is not closed"},
	};

	for (size_t i = 0; i < LENGTH(cases); i++) {
		assert_false(arena_try(&arena, rewrite_source, &(struct rewriting){cases[i][0]}));
		assert_string_equal(arena.reason, cases[i][1]);
	}
}

static void a_program_that_only_mentions_printf_is_left_alone(void **state)
{
	struct rewriting job = {"#define UNUSED printf(\"x\")\nint printf(constant char *, ...);\n"
				"void f() { my_printf(\"printf(1)\"); /* printf(\"y\"); */ }"};

	assert_true(arena_try(&arena, rewrite_source, &job));
	assert_null(job.result.sources);
}

static void printf_is_noticed_in_options(void **state)
{
	static const char *const quoted[] = {"-DP=\"printf\"", "-D 'P(...)=printf(__VA_ARGS__)'",
					     "-D\"printf(...)=\""};
	struct rewriting job = {"void f() { P(\"x\"); }", "-DP=(void)printf"};

	assert_true(arena_try(&arena, rewrite_source, &job));
	assert_true(job.names_printf);
	job.options = "-I \"my printf\" -DQ=\"no_printf\"";
	assert_true(arena_try(&arena, rewrite_source, &job));
	assert_false(job.names_printf);
	for (size_t i = 0; i < LENGTH(quoted); i++) {
		job.options = quoted[i];
		assert_false(arena_try(&arena, rewrite_source, &job));
		assert_non_null(strstr(arena.reason, "a -D option names printf"));
	}
}

static void other_text_stays_as_it_is_on_its_line(void **state)
{
	struct rewriting job = {"\xef\xbb\xbf#define P(x) printf(\"%d\\n\", x)\r\n"
				"int  g(int a) { return a; } // kept\r\n"
				"void f() { P(\r\ng(1)\r\n); x = 2; }\r\n"};

	assert_true(arena_try(&arena, rewrite_source, &job));
	assert_string_equal(job.result.table, "1 4 \"%d\\n\" at 3 \n");
	assert_non_null(strstr(job.result.sources[0],
			       "#line 1 \n#define P(x) printf(\"%d\\n\", x)\r\n"
			       "int  g(int a) { return a; } // kept\r\nvoid f( gpuprof_"));
	assert_non_null(strstr(job.result.sources[0], ") \r\n\r\n; x = 2; }\r\n"));
}

static void find_places(void *unused)
{
	static const char text[] = "a\n#line 7\nb\nc\n#line 1 \"x.h\"\nd\n";

	assert_string_equal(place_of_line(&arena, text, 4), "line 8");
	assert_string_equal(place_of_line(&arena, text, 6), "x.h:1");
}

static void lines_of_rewritten_text_lead_back(void **state)
{
	assert_true(arena_try(&arena, find_places, NULL));
}

static uint64_t next_random(void)
{
	static uint64_t bits = 1;

	bits ^= bits << 13;
	bits ^= bits >> 7;
	return bits ^= bits << 17;
}

static void expect(const char *format, const void *argument, const char *expected)
{
	struct table table = {0};
	text_list text = {0};

	table_parse(&arena, &table, "table", arena_printf(&arena, "1 8 \"%s\"", format));
	render(&arena, &text, &(struct printed){table.formats.at, argument},
	       __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	assert_string_equal(text.at, expected);
	arena_free(&arena);
}

static void compare_with_libc(void *unused)
{
	char format[32], expected[512];

	for (int i = 0; i < 30000; i++) {
		const int width = 1 + i % 13, precision = (int)(next_random() % 22);
		const int64_t whole = (int64_t)next_random() >> next_random() % 64;
		/* Short fractions of two give many ties. */
		double value = (double)whole / (double)(UINT64_C(1) << next_random() % 64);

		if (i % 4 == 0)
			memcpy(&value, &(uint64_t){next_random()}, sizeof(value));
		snprintf(format, sizeof(format), "%%%d.%df", width, precision);
		snprintf(expected, sizeof(expected), "%*.*f", width, precision, value);
		expect(format, &value, expected);
		snprintf(format, sizeof(format), "%%%dld", width);
		snprintf(expected, sizeof(expected), "%*lld", width, (long long)whole);
		expect(format, &whole, expected);
	}
}

static void numbers_are_those_of_libc(void **state)
{
	assert_true(arena_try(&arena, compare_with_libc, NULL));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(refusals_say_where_and_why),
		cmocka_unit_test(a_program_that_only_mentions_printf_is_left_alone),
		cmocka_unit_test(printf_is_noticed_in_options),
		cmocka_unit_test(other_text_stays_as_it_is_on_its_line),
		cmocka_unit_test(lines_of_rewritten_text_lead_back),
		cmocka_unit_test(numbers_are_those_of_libc),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
