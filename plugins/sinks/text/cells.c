/* Turns cells into text that is safe for a terminal. */
#include "cells.h"
#include "host/memory.h"
#include "host/units.h"

#include "host/utf8.h"

#include <inttypes.h>
#include <string.h>

#define SLACK 5 /* for one more character, and the NUL */

static struct words of_figure(struct figure figure)
{
	struct words words;

	memcpy(words.text, figure.text, sizeof(figure.text));
	return words;
}

static struct words joined(const char *const *list)
{
	struct words words = {""};

	for (size_t i = 0; list[i]; i++) {
		readable_append(&words, i ? " " : "");
		readable_append(&words, list[i]);
	}
	return words;
}

struct words readable_cell(uint32_t type, const struct gpuprof_cell *cell)
{
	struct words words = {"n/a"};

	if (!cell->present)
		return words;
	if (type == GPUPROF_TYPE_NS)
		words = of_figure(figure_time((double)cell->as.integer));
	else if (type == GPUPROF_TYPE_BYTES)
		words = of_figure(figure_bytes((double)cell->as.integer));
	else if (type == GPUPROF_TYPE_BYTES_PER_S)
		words = of_figure(figure_rate(cell->as.real));
	else if (type == GPUPROF_TYPE_SHARE)
		snprintf(words.text, sizeof(words.text), "%.0f%%", 100 * cell->as.real);
	else if (type == GPUPROF_TYPE_COUNT)
		words = of_figure(figure_count((uint64_t)cell->as.integer));
	else if (type == GPUPROF_TYPE_BOOL)
		snprintf(words.text, sizeof(words.text), "%s", cell->as.integer ? "yes" : "no");
	else if (GPUPROF_BASE_TYPE(type) == GPUPROF_TYPE_INTEGER)
		snprintf(words.text, sizeof(words.text), "%" PRId64, cell->as.integer);
	else if (GPUPROF_BASE_TYPE(type) == GPUPROF_TYPE_REAL)
		snprintf(words.text, sizeof(words.text), "%.5g", cell->as.real);
	else if (GPUPROF_BASE_TYPE(type) == GPUPROF_TYPE_LIST)
		words = joined(cell->as.list);
	else if (GPUPROF_BASE_TYPE(type) == GPUPROF_TYPE_TEXT)
		words = joined((const char *const[]){cell->as.text, NULL});
	return words;
}

struct words readable_share(const struct gpuprof_cell *part, int64_t whole)
{
	struct words words = {""};

	if (part->present && whole > 0)
		snprintf(words.text, sizeof(words.text), "%.1f%%",
			 100.0 * (double)part->as.integer / (double)whole);
	return words;
}

static void append(char *out, size_t size, const char *text)
{
	size_t used = strlen(out);

	for (size_t length = 0; *text && used + SLACK < size; text += length ? length : 1) {
		length = utf8_length(text);
		if (length && !utf8_is_control(text)) {
			memcpy(out + used, text, length);
			used += length;
		} else {
			out[used++] = *text == '\n' || *text == '\t' ? ' ' : '?';
		}
	}
	out[used] = '\0';
}

void readable_append(struct words *words, const char *text)
{
	append(words->text, sizeof(words->text), text);
}

char *readable_copy(const char *text)
{
	const size_t size = strlen(text) + SLACK + 1;
	char *copy = xcalloc(size, 1);

	append(copy, size, text);
	return copy;
}

size_t readable_width(const char *text)
{
	size_t width = 0;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

const char *readable_skip(const char *text, size_t characters)
{
	for (; characters && *text; characters--)
		text += utf8_length(text);
	return text;
}

static struct words keep_ends(const char *text, size_t width, bool tail_too)
{
	const size_t whole = readable_width(text);
	struct words words = {""};

	readable_append(&words, text);
	if (whole <= width || width < strlen(ELLIPSIS))
		return words;

	const size_t kept = width - strlen(ELLIPSIS), tail = tail_too ? kept / 3 : 0;

	words.text[readable_skip(words.text, kept - tail) - words.text] = '\0';
	readable_append(&words, ELLIPSIS);
	readable_append(&words, readable_skip(text, whole - tail));
	return words;
}

struct words readable_fit(const char *text, size_t width)
{
	return keep_ends(text, width, true);
}

struct words readable_cut(const char *text, size_t width)
{
	return keep_ends(text, width, false);
}
