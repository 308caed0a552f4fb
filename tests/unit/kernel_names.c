/* Tests of the shortening of C++ names. */
#include "guest/demangle.h"
#include "unit.h"

#include <stdlib.h>
#include <string.h>

static void check(const char *whole, const char *wanted)
{
	char *name = strdup(whole);

	demangle_shorten(name);
	assert_string_equal(name, wanted);
	free(name);
}

static void short_names_keep_all_but_their_signature(void **state)
{
	check("void maths::add<float>(float*, float)", "maths::add<float>");
	check("(anonymous namespace)::fill(void (*)(int), int)", "fill");
	check("void scan<(Mode)1, pair<int, int> >(int*)", "scan<(Mode)1, pair<int, int>>");
}

static void long_names_lose_namespaces_lambdas_and_then_depth(void **state)
{
	check("void at::native::map<4, at::native::copy(at::Iterator&)::{lambda()#3}::operator()() "
	      "const::{lambda(float)#1}, std::array<char*, 2ul> >(int, std::array<char*, 2ul>)",
	      "map<4, copy, array<char*, 2ul>>");
	check("void gemm<Tile<Shape<128, 128, 64>, Shape<64, 64, 64>, Shape<16, 8, 16> >, "
	      "Epilogue<Layout<RowMajor, Aligned>, Scale<float, float> > >(Params)",
	      "gemm<Tile<Shape<>, Shape<>, Shape<>>, Epilogue<Layout<>, Scale<>>>");
}

static void only_mangled_names_are_demangled(void **state)
{
	demangle_start();

	char *name = demangle_symbol("_ZN5maths3addIfEEvPT_S1_");

	assert_string_equal(name, "void maths::add<float>(float*, float)");
	free(name);
	assert_null(demangle_symbol("i"));
	assert_null(demangle_symbol("_Zbroken"));
}

static void unbalanced_names_never_grow(void **state)
{
	static const char letters[] = "<<>>(){}::a ";
	uint64_t seed = 1;

	for (int i = 0; i < 5000; i++) {
		const size_t length = (size_t)draw_below(&seed, 200);
		char *name = calloc(length + 1, 1);

		for (size_t j = 0; j < length; j++)
			name[j] = letters[draw_below(&seed, sizeof(letters) - 1)];
		demangle_shorten(name);
		assert_true(strlen(name) <= length);
		free(name);
	}
}

UNIT_GROUP(test_kernel_names)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(short_names_keep_all_but_their_signature),
		cmocka_unit_test(long_names_lose_namespaces_lambdas_and_then_depth),
		cmocka_unit_test(only_mangled_names_are_demangled),
		cmocka_unit_test(unbalanced_names_never_grow),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
