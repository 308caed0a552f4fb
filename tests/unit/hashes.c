/* Tests of the hash whose values are stored. */
#include "guest/hash.h"
#include "unit.h"

static void the_stable_hash_is_fnv_1a(void **state)
{
	assert_int_equal(hash_stable(HASH_STABLE_START, NULL, 0), 0xcbf29ce484222325);
	assert_int_equal(hash_stable(HASH_STABLE_START, "a", 1), 0xaf63dc4c8601ec8c);
	assert_int_equal(hash_stable(hash_stable(HASH_STABLE_START, "foo", 3), "bar", 3),
			 0x85944171f73967e8);
}

UNIT_GROUP(test_hashes)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(the_stable_hash_is_fnv_1a)};

	return cmocka_run_group_tests_name("hashes", tests, NULL, NULL);
}
