/* Draws a signal's outline in block characters. */
#include "page.h"

#include <stdlib.h>
#include <string.h>

#define WIDTH 20
#define LEVELS 8

/* A file is UTF-8 like the rest of the report. A terminal is what the locale says. */
static bool draws_blocks(const struct page *page)
{
	static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};

	for (size_t i = 0; page->report->terminal_width && i < 3; i++) {
		const char *locale = getenv(variables[i]);

		if (locale && *locale)
			return strcasestr(locale, "utf") != NULL;
	}
	return true;
}

struct words sparkline(const struct page *page, const char *column)
{
	static const char *const marks[2][LEVELS] = {
		{"_", ".", ":", "-", "=", "+", "*", "#"},
		{"\u2581", "\u2582", "\u2583", "\u2584", "\u2585", "\u2586", "\u2587", "\u2588"},
	};
	const char *shape = page_text(page, column);
	const size_t length = strlen(shape);
	const bool blocks = draws_blocks(page);
	struct words words = {""};
	size_t owed = 0; /* blanks are written late, so that no line ends in them */

	for (size_t place = 0; length && place < WIDTH; place++) {
		int sum = 0, known = 0;

		for (size_t i = length * place / WIDTH; i < length * (place + 1) / WIDTH; i++) {
			sum += shape[i] == ' ' ? 0 : shape[i] - '0';
			known += shape[i] != ' ';
		}
		for (owed += !known; known && owed; owed--)
			readable_append(&words, " ");
		/* Rounded up, so that only nothing looks like nothing. */
		if (known)
			readable_append(
				&words,
				marks[blocks][(sum * (LEVELS - 1) + 9 * known - 1) / (9 * known)]);
	}
	return words;
}

struct wanted {
	const char *name, *key, *host;
	struct words line;
};

/* A device's own signal, or with no device the sum. */
static int take_if_wanted(struct page *page)
{
	struct wanted *wanted = page->notes;
	const char *signal = page_text(page, "signal");
	const size_t length = strlen(wanted->name);

	if (strncmp(signal, wanted->name, length) != 0 ||
	    signal[length] != (*wanted->key ? '@' : '\0') ||
	    strcmp(page_text(page, "key"), wanted->key) != 0 ||
	    strcmp(page_text(page, "host"), wanted->host) != 0)
		return 0;
	wanted->line = sparkline(page, "shape");
	return 1;
}

static struct words look_up(const struct page *page, const char *name, const char *key_column)
{
	struct wanted wanted = {name, page_text(page, key_column), page_text(page, "host"), {""}};
	struct page inner = *page;

	inner.notes = &wanted;
	page_read(&inner, "signal_list", take_if_wanted);
	return wanted.line;
}

struct words sparkline_of_device(const struct page *page, const char *key_column)
{
	return look_up(page, "busy", key_column);
}

struct words sparkline_of_counter(const struct page *page, const char *key_column)
{
	return look_up(page, page_text(page, "name"), key_column);
}
