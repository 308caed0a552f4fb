#ifndef TESTS_UNIT_H
#define TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* cmocka.h needs those first. */
#include <cmocka.h>

/* Each runs a group, and returns how many of its tests failed. */
int test_clocks(void);
int test_codec(void);
int test_histogram(void);
int test_merge(void);
int test_values(void);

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
