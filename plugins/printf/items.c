/* Parses the ranges of global ids that may print. */
#include "items.h"

#include <errno.h>
#include <stdlib.h>

static bool take(const char **at, char character)
{
	*at += strspn(*at, " \t");
	if (**at != character)
		return false;
	*at += character != 0;
	return true;
}

static bool take_number(const char **at, uint64_t *number)
{
	char *end = NULL;

	*at += strspn(*at, " \t");
	if (**at < '0' || **at > '9')
		return false;
	errno = 0;
	*number = strtoull(*at, &end, 10);
	if (!errno)
		*at = end;
	return !errno;
}

static bool take_range(const char **at, struct item_range *range)
{
	if (take(at, '*'))
		return true;
	if (!take_number(at, &range->first))
		return false;
	if (take(at, '-'))
		take_number(at, &range->last);
	else
		range->last = range->first;
	return range->first <= range->last;
}

bool items_parse(const char *text, struct item_range ranges[DIMENSIONS])
{
	for (size_t i = 0; i < DIMENSIONS; i++)
		ranges[i] = (struct item_range){0, UINT64_MAX};
	for (size_t i = 0; text && i < DIMENSIONS && take_range(&text, &ranges[i]); i++) {
		if (!take(&text, ','))
			return take(&text, 0);
	}
	return !text;
}
