/* Growing arrays and a hash table. As in the core, running out of memory ends gpuprof. */
#ifndef SINKS_COMMON_STORE_H
#define SINKS_COMMON_STORE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* All zeros is an empty one. The macros evaluate their arguments more than once. */
#define ARRAY(type) \
	struct { \
		type *at; \
		size_t count, room; \
	}

/* New memory is zeroed. */
__attribute__((returns_nonnull)) void *allocate(size_t count, size_t size);
__attribute__((returns_nonnull)) void *array_grow(void *items, size_t *room, size_t wanted,
						  size_t size);

#define array_reserve(array, wanted) \
	((wanted) > (array)->room || !(array)->at \
		 ? (void)((array)->at = array_grow((array)->at, &(array)->room, wanted, \
						   sizeof(*(array)->at))) \
		 : (void)0)
/* The address of a new last item. */
#define array_add(array) (array_reserve(array, (array)->count + 1), &(array)->at[(array)->count++])
/* The address of item `index`, after growing the array with zeros to hold it. */
#define array_slot(array, index) \
	(array_reserve(array, (size_t)(index) + 1), \
	 (array)->count = MAX((array)->count, (size_t)(index) + 1), &(array)->at[index])

/* Numbers byte strings from 0, in the order in which they first come. */
struct interner {
	ARRAY(char) keys;
	ARRAY(size_t) ends; /* of each key in `keys` */
	uint32_t *slots; /* a number plus one, or 0 */
	size_t slot_count;
};

/* `added` may be NULL. */
uint32_t intern(struct interner *interner, const void *key, size_t size, bool *added);
/* Good until the next key is added. */
const char *interned(const struct interner *interner, uint32_t number, size_t *size);
void interner_free(struct interner *interner);

#endif
