/* Memory, growing arrays and lists of strings. If memory runs out, the process ends with a message.
 */
#ifndef HOST_MEMORY_H
#define HOST_MEMORY_H

#include "guest/macros.h"

#include <gpuprof/plugin.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* The exit status if memory runs out. It is 1 until it is set. */
void memory_set_exit_status(int status);

NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xrealloc(void *memory, size_t count, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xstrndup(const char *text, size_t length);
NEVER_NULL char *xprintf(const char *format, ...) GPUPROF_PRINTF(1, 2);
NEVER_NULL char *xvprintf(const char *format, va_list arguments) GPUPROF_PRINTF(1, 0);

/* Returns `array` with room for `wanted` items. New room is zeroed. */
NEVER_NULL void *vec_grow(void *array, size_t *room, size_t wanted, size_t size);

#define vec_reserve(vec, wanted) \
	((wanted) > (vec)->room || !(vec)->at \
		 ? (void)((vec)->at = \
				  vec_grow((vec)->at, &(vec)->room, wanted, sizeof(*(vec)->at))) \
		 : (void)0)
/* The address of a new last item. */
#define vec_add(vec) (vec_reserve(vec, (vec)->count + 1), &(vec)->at[(vec)->count++])
/* The address of item `index`, after growing the array with zeros to hold it. */
#define vec_slot(vec, index) \
	(UNLIKELY((size_t)(index) >= (vec)->count) ? (vec_reserve(vec, (size_t)(index) + 1), \
						      (void)((vec)->count = (size_t)(index) + 1)) \
						   : (void)0, \
	 &(vec)->at[index])
#define vec_sort(vec, compare) \
	((vec)->count ? qsort((vec)->at, (vec)->count, sizeof(*(vec)->at), compare) : (void)0)
#define vec_free(vec) (free((vec)->at), (vec)->at = NULL, (vec)->count = (vec)->room = 0)

typedef VEC(uint8_t) byte_vec;
typedef VEC(int64_t) time_vec;
/* Owns its strings. After the first strings_add, at[count] is NULL. */
typedef VEC(char *) string_vec;

static inline int compare_times(const void *left, const void *right)
{
	return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static inline void bytes_add_varint(byte_vec *bytes, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*vec_add(bytes) = (uint8_t)(number | 0x80);
	*vec_add(bytes) = (uint8_t)number;
}

void bytes_add(byte_vec *bytes, const void *data, size_t size);
/* Takes ownership of `text`. */
void strings_add(string_vec *strings, char *text);
void strings_free(string_vec *strings);

#endif
