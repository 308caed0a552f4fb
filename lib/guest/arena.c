/* Allocates from an arena, and leaves a job by longjmp when that fails. */
#include "guest/arena.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define USUAL_LIMIT ((size_t)1 << 30)
#define READ_SIZE 16384

struct block {
	struct block *next, **link;
	max_align_t data[];
};

bool arena_try(struct arena *arena, void (*job)(void *context), void *context)
{
	jmp_buf escape, *const outer = arena->escape;

	arena->escape = &escape;
	if (setjmp(escape)) {
		arena->escape = outer;
		return false;
	}
	job(context);
	arena->escape = outer;
	return true;
}

void arena_fail(struct arena *arena, const char *format, ...)
{
	char reason[sizeof(arena->reason)]; /* an argument may be the reason so far */
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	memcpy(arena->reason, reason, sizeof(reason));
	longjmp(*arena->escape, 1);
}

void arena_free(struct arena *arena)
{
	while (arena->blocks) {
		struct block *block = arena->blocks;

		arena->blocks = block->next;
		free(block);
	}
	arena->used = 0;
}

static void *resize(struct arena *arena, void *memory, size_t before, size_t size)
{
	const size_t limit = arena->limit ? arena->limit : USUAL_LIMIT;
	struct block *block = memory ? (struct block *)memory - 1 : NULL;

	if (size > limit || arena->used + size - before > limit)
		arena_fail(arena, "it needs more than %zu MiB of memory", limit >> 20);
	block = realloc(block, sizeof(*block) + size);
	if (!block)
		arena_fail(arena, "memory ran out");
	arena->used += size - before + (memory ? 0 : sizeof(*block));
	if (!memory)
		*block = (struct block){arena->blocks, &arena->blocks};
	*block->link = block;
	if (block->next)
		block->next->link = &block->next;
	return block->data;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	return memset(resize(arena, NULL, 0, size), 0, size);
}

void *arena_grow(struct arena *arena, void *array, size_t *room, size_t wanted, size_t size)
{
	const size_t larger = wanted > 2 * *room ? wanted : 2 * *room;

	array = resize(arena, array, *room * size, larger * size);
	*room = larger;
	return array;
}

char *arena_copy(struct arena *arena, const char *text, size_t length)
{
	return memcpy(arena_alloc(arena, length + 1), text, length);
}

/* The second list is for a second try, once the length is known. */
GPUPROF_PRINTF(3, 0)
static void add_formatted(struct arena *arena, text_list *text, const char *format,
			  va_list arguments, va_list again)
{
	list_reserve(arena, text, text->count + 32);

	const size_t room = text->room - text->count;
	const int length = vsnprintf(text->at + text->count, room, format, arguments);

	if (length < 0)
		arena_fail(arena, "memory ran out");
	if ((size_t)length >= room) {
		list_reserve(arena, text, text->count + (size_t)length + 1);
		vsnprintf(text->at + text->count, (size_t)length + 1, format, again);
	}
	text->count += (size_t)length;
}

void text_printf(struct arena *arena, text_list *text, const char *format, ...)
{
	va_list arguments, again;

	va_start(arguments, format);
	va_copy(again, arguments);
	add_formatted(arena, text, format, arguments, again);
	va_end(again);
	va_end(arguments);
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	text_list text = {0};
	va_list arguments, again;

	va_start(arguments, format);
	va_copy(again, arguments);
	add_formatted(arena, &text, format, arguments, again);
	va_end(again);
	va_end(arguments);
	return text.at;
}

struct loading {
	struct arena *arena;
	text_list *text;
	int fd, error;
};

static void load(void *context)
{
	struct loading *loading = context;
	text_list *text = loading->text;

	for (ssize_t got = 1; got && !loading->error;) {
		list_reserve(loading->arena, text, text->count + READ_SIZE + 1);
		got = read(loading->fd, text->at + text->count, READ_SIZE);
		if (got > 0)
			text->count += (size_t)got;
		else if (got < 0 && errno != EINTR)
			loading->error = errno;
		text->at[text->count] = 0;
	}
}

bool text_load(struct arena *arena, text_list *text, const char *path)
{
	struct loading loading = {arena, text, open(path, O_RDONLY | O_CLOEXEC), 0};

	if (loading.fd < 0)
		return false;
	if (!arena_try(arena, load, &loading))
		loading.error = EFBIG;
	close(loading.fd);
	errno = loading.error;
	return !loading.error;
}
