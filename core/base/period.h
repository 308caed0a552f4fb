/* A period of time, sets of those, and the search of an array that is sorted by time. */
#ifndef BASE_PERIOD_H
#define BASE_PERIOD_H

#include "host/memory.h"

#include <stddef.h>
#include <stdint.h>

struct period {
	int64_t start_ns, end_ns;
};

typedef VEC(struct period) period_vec;

/* Adds nothing for an empty one. */
void periods_add(period_vec *periods, int64_t start_ns, int64_t end_ns);
/* Makes a set of them: they are then in order, and apart. */
void periods_join(period_vec *periods);
/* Adds the parts of `time` that are not in the set. */
void periods_add_outside(period_vec *periods, struct period time, const period_vec *set);
/* How much of `time` is in the set. */
int64_t periods_within(const period_vec *set, struct period time);

/* How many begin before that time. Each item starts with its own time, or its period. */
static inline size_t count_before(const void *items, size_t count, size_t size, int64_t time_ns)
{
	size_t low = 0;

	for (size_t middle = count - 1; low < count; middle = low + (count - low) / 2) {
		if (*(const int64_t *)((const char *)items + middle * size) < time_ns)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

#define COUNT_BEFORE(vec, time_ns) \
	count_before((vec)->at, (vec)->count, sizeof(*(vec)->at), time_ns)

#endif
