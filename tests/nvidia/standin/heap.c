/* Lets a program allocate as CUPTI does, through this library's imports. */
#include "standin.h"

#include <stdlib.h>
#include <string.h>

void *standin_malloc(size_t size)
{
	return malloc(size);
}

void *standin_calloc(size_t count, size_t each)
{
	return calloc(count, each);
}

char *standin_strdup(const char *text)
{
	return strdup(text);
}

void standin_free(void *block)
{
	free(block);
}
