/* A binary heap in a VEC, with its least item at index 0. */
#ifndef HOST_HEAP_H
#define HOST_HEAP_H

#include "host/memory.h"

/*
 * Defines `struct name`, and name_push, name_pop and name_replace_top. `before` takes pointers to
 * two items. On a replacement the gap goes all the way down first, since the new item mostly
 * belongs near the bottom.
 */
#define DEFINE_HEAP(name, type, before) \
	struct name { \
		type *at; \
		size_t count, room; \
	}; \
\
	static inline void name##_push(struct name *heap, type item) \
	{ \
		size_t place = heap->count++; \
\
		vec_reserve(heap, heap->count); \
		for (; place && before(&item, &heap->at[(place - 1) / 2]); \
		     place = (place - 1) / 2) \
			heap->at[place] = heap->at[(place - 1) / 2]; \
		heap->at[place] = item; \
	} \
\
	static inline void name##_replace_top(struct name *heap, type item) \
	{ \
		type *const at = heap->at; \
		const size_t count = heap->count; \
		size_t place = 0; \
\
		for (size_t child = 1; child < count; child = 2 * place + 1) { \
			if (child + 1 < count) \
				child += before(&at[child + 1], &at[child]); \
			at[place] = at[child]; \
			place = child; \
		} \
		for (; place && !before(&at[(place - 1) / 2], &item); place = (place - 1) / 2) \
			at[place] = at[(place - 1) / 2]; \
		at[place] = item; \
	} \
\
	static inline type name##_pop(struct name *heap) \
	{ \
		const type top = heap->at[0]; \
\
		heap->count--; \
		name##_replace_top(heap, heap->at[heap->count]); \
		return top; \
	}

#endif
