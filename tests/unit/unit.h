/* Registers groups of unit tests, and draws seeded numbers. */
#ifndef TESTS_UNIT_H
#define TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* cmocka.h needs those first. */
#include <cmocka.h>

/* Defines a function that runs a group and returns how many of its tests failed. main finds it. */
#define UNIT_GROUP(name) \
	static int name(void); \
	static int (*const name##_entry)(void) __attribute__((used, section("unit_groups"))) = \
		name; \
	static int name(void)

/* A seeded xorshift, the same on every machine. */
static inline uint64_t draw(uint64_t *state)
{
	*state ^= *state << 13;
	*state ^= *state >> 7;
	*state ^= *state << 17;
	return *state;
}

static inline int64_t draw_below(uint64_t *state, uint64_t limit)
{
	return (int64_t)(draw(state) % limit);
}

#endif
