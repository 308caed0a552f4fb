/* Allocation that cannot fail, and the growth of arrays. */
#include "host/memory.h"

#include <stdio.h>

static int exit_status = EXIT_FAILURE;

void memory_set_exit_status(int status)
{
	exit_status = status;
}

static void *checked(void *memory)
{
	if (memory)
		return memory;
	fputs("gpuprof: error: out of memory\n", stderr);
	quick_exit(exit_status);
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(MAX(count, 1), size));
}

void *xrealloc(void *memory, size_t count, size_t size)
{
	return checked(reallocarray(memory, MAX(count, 1), size));
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
	return checked(strndup(text, length));
}

char *xvprintf(const char *format, va_list arguments)
{
	char *text = NULL;

	return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *xprintf(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *text = xvprintf(format, arguments);
	va_end(arguments);
	return text;
}

void *vec_grow(void *array, size_t *room, size_t wanted, size_t size)
{
	const size_t larger = MAX(MAX(wanted, *room + *room / 2), 4);
	char *grown = xrealloc(array, larger, size);

	memset(grown + *room * size, 0, (larger - *room) * size);
	*room = larger;
	return grown;
}

void bytes_add(byte_vec *bytes, const void *data, size_t size)
{
	vec_reserve(bytes, bytes->count + size);
	if (size)
		memcpy(bytes->at + bytes->count, data, size);
	bytes->count += size;
}

void strings_add(string_vec *strings, char *text)
{
	vec_reserve(strings, strings->count + 2);
	strings->at[strings->count++] = text;
	strings->at[strings->count] = NULL;
}

void strings_free(string_vec *strings)
{
	vec_each (text, strings)
		free(*text);
	vec_free(strings);
}
