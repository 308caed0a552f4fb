/* Trims, splits, joins and compares strings. */
#include "host/text.h"

#include <ctype.h>

#define COMPARED_LENGTH 64
#define LISTED_CHOICES 16

char *text_trim(char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);)
		*--end = '\0';
	return text;
}

char *text_lower(char *text)
{
	for (char *at = text; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return text;
}

char *text_defuse(char *text)
{
	for (unsigned char *at = (unsigned char *)text; *at; at++) {
		if (*at < ' ' || *at == 0x7f)
			*at = '?';
		else if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0)
			at[0] = at[1] = '?';
	}
	return text;
}

bool text_ends_with(const char *text, const char *end)
{
	const size_t length = strlen(text), tail = strlen(end);

	return length >= tail && strcmp(text + length - tail, end) == 0;
}

void text_split(const char *text, const char *separators, string_vec *pieces)
{
	char *copy = xstrdup(text);

	for (char *rest = copy; rest;) {
		const char *piece = text_trim(strsep(&rest, separators));

		if (*piece)
			strings_add(pieces, xstrdup(piece));
	}
	free(copy);
}

char *text_join(const char *const *words, const char *separator)
{
	byte_vec joined = {0};

	for (size_t i = 0; words && words[i]; i++) {
		if (i)
			bytes_add(&joined, separator, strlen(separator));
		bytes_add(&joined, words[i], strlen(words[i]));
	}
	bytes_add(&joined, "", 1);
	return (char *)joined.at;
}

int text_find(const char *word, const char *const *words)
{
	for (int i = 0; words && words[i]; i++) {
		if (strcasecmp(word, words[i]) == 0)
			return i;
	}
	return -1;
}

/* Insertions, deletions, replacements and swaps of neighbours each count 1. */
static size_t distance(const char *a, const char *b)
{
	const size_t rows = strnlen(a, COMPARED_LENGTH), columns = strnlen(b, COMPARED_LENGTH);
	uint8_t cost[COMPARED_LENGTH + 1][COMPARED_LENGTH + 1] = {{0}};

	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			if (!i || !j) {
				cost[i][j] = (uint8_t)(i + j);
				continue;
			}
			int best = cost[i - 1][j - 1] + (strncasecmp(a + i - 1, b + j - 1, 1) != 0);

			best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = (uint8_t)best;
		}
	}
	return cost[rows][columns];
}

const char *text_nearest(const char *word, const char *const *choices)
{
	const char *nearest = NULL;
	size_t least = SIZE_MAX;

	for (; choices && *choices; choices++) {
		const size_t edits = distance(word, *choices);

		if (edits < least) {
			least = edits;
			nearest = *choices;
		}
	}
	return nearest;
}

bool text_resembles(const char *word, const char *choice)
{
	return distance(word, choice) <= (strlen(choice) > 4 ? 2U : 1U);
}

char *text_suggest(const char *word, const char *const *choices)
{
	const char *nearest = text_nearest(word, choices);
	size_t count = 0;

	if (!nearest)
		return xstrdup("there is none to choose from");
	while (choices[count])
		count++;
	if (count == 1 || count > LISTED_CHOICES)
		return xprintf("did you mean '%s'?", nearest);

	char *all = text_join(choices, ", ");
	char *suggestion = xprintf("did you mean '%s'? (choices: %s)", nearest, all);

	free(all);
	return suggestion;
}
