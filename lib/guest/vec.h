/* Grows a VEC on the heap, for a probe: without memory it fails, and the process goes on. */
#ifndef GUEST_VEC_H
#define GUEST_VEC_H

#include "guest/macros.h"

#include <stdlib.h>

/* Returns the array, which stays as it was if it cannot grow. */
static inline void *vec_try_grow(void *array, size_t *room, size_t size)
{
	const size_t larger = 2 * *room + 8;
	void *moved = reallocarray(array, larger, size);

	if (!moved)
		return array;
	*room = larger;
	return moved;
}

/* The address of a new last item, which the caller sets, or NULL. Free `at` when done. */
#define vec_try_add(vec) \
	((vec)->count == (vec)->room \
		 ? (void)((vec)->at = vec_try_grow((vec)->at, &(vec)->room, \
						   sizeof(__typeof__(*(vec)->at)))) \
		 : (void)0, \
	 (vec)->count < (vec)->room ? &(vec)->at[(vec)->count++] : NULL)

#endif
