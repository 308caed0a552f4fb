/*
 * Memory that is freed all at once, and a way out of a job that cannot go on. This code runs inside
 * other people's programs, so running out of memory ends the job and never the process.
 */
#ifndef GUEST_ARENA_H
#define GUEST_ARENA_H

#include "guest/macros.h"

#include <gpuprof/plugin.h>
#include <setjmp.h>
#include <stdbool.h>
#include <string.h>

struct block;

/* All zeros is an empty one. */
struct arena {
	struct block *blocks;
	size_t used, limit; /* in bytes; a limit of 0 stands for 1 GiB */
	jmp_buf *escape;
	char reason[512]; /* of the last failure */
};

/* Returns false if the job failed. Everything else here but arena_free is for use in a job. */
bool arena_try(struct arena *arena, void (*job)(void *context), void *context);
_Noreturn void arena_fail(struct arena *arena, const char *format, ...) GPUPROF_PRINTF(2, 3);
void arena_free(struct arena *arena);

/* Zeroed. */
__attribute__((returns_nonnull)) void *arena_alloc(struct arena *arena, size_t size);
/* With a NUL after it. */
char *arena_copy(struct arena *arena, const char *text, size_t length);
char *arena_printf(struct arena *arena, const char *format, ...) GPUPROF_PRINTF(2, 3);
__attribute__((returns_nonnull)) void *arena_grow(struct arena *arena, void *array, size_t *room,
						  size_t wanted, size_t size);

/* These grow a VEC in the arena. */
#define list_reserve(arena, list, wanted) \
	((wanted) > (list)->room || !(list)->at \
		 ? (void)((list)->at = arena_grow(arena, (list)->at, &(list)->room, wanted, \
						  sizeof(*(list)->at))) \
		 : (void)0)
/* The address of a new last item, which the caller sets. */
#define list_add(arena, list) \
	(list_reserve(arena, list, (list)->count + 1), &(list)->at[(list)->count++])

/* Once anything has been added, even nothing, a NUL follows it. */
typedef VEC(char) text_list;

static inline void text_add(struct arena *arena, text_list *text, const char *more, size_t length)
{
	list_reserve(arena, text, text->count + length + 1);
	memcpy(text->at + text->count, more, length);
	text->count += length;
	text->at[text->count] = 0;
}

static inline void text_put(struct arena *arena, text_list *text, const char *more)
{
	text_add(arena, text, more, strlen(more));
}

void text_printf(struct arena *arena, text_list *text, const char *format, ...)
	GPUPROF_PRINTF(3, 4);
/* Adds all of a file. Returns false, with errno set, if it cannot be read. */
bool text_load(struct arena *arena, text_list *text, const char *path);

static inline const char *after_bom(const char *text)
{
	return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? text + 3 : text;
}

#endif
