#include "cells.h"

#include "host/utf8.h"

#include <inttypes.h>
#include <string.h>

#define ELLIPSIS "..."

/* `units` ends with NULL. Numbers of the first unit are whole. */
static struct words scaled(double value, double step, const char *const *units)
{
	struct words words;
	size_t unit = 0;
	int decimals = 0;

	for (; value >= 999.5 && units[unit + 1]; unit++)
		value /= step;
	if (unit)
		decimals = (value < 99.95) + (value < 9.995);
	snprintf(words.text, sizeof(words.text), "%.*f %s", decimals, value, units[unit]);
	return words;
}

static struct words grouped(int64_t count)
{
	struct words words = {""};
	char digits[24], *out = words.text;
	const int length = snprintf(digits, sizeof(digits), "%" PRIu64, (uint64_t)count);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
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
	static const char *const times[] = {"ns", "us", "ms", "s", NULL};
	static const char *const sizes[] = {"B", "KiB", "MiB", "GiB", "TiB", NULL};
	static const char *const rates[] = {"B/s", "kB/s", "MB/s", "GB/s", "TB/s", NULL};
	struct words words = {"n/a"};

	if (!cell->present)
		return words;
	if (type == GPUPROF_TYPE_NS)
		words = scaled((double)cell->as.integer, 1000, times);
	else if (type == GPUPROF_TYPE_BYTES)
		words = scaled((double)cell->as.integer, 1024, sizes);
	else if (type == GPUPROF_TYPE_BYTES_PER_S)
		words = scaled(cell->as.real, 1000, rates);
	else if (type == GPUPROF_TYPE_COUNT)
		words = grouped(cell->as.integer);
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

void readable_append(struct words *words, const char *text)
{
	size_t used = strlen(words->text);

	for (size_t length = 0; *text && used + 5 < sizeof(words->text);
	     text += length ? length : 1) {
		length = utf8_length(text);
		if (length && !utf8_is_control(text)) {
			memcpy(words->text + used, text, length);
			used += length;
		} else {
			words->text[used++] = *text == '\n' || *text == '\t' ? ' ' : '?';
		}
	}
	words->text[used] = '\0';
}

size_t readable_width(const char *text)
{
	size_t width = 0;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

static const char *skip(const char *text, size_t characters)
{
	for (; characters; characters--)
		text += utf8_length(text);
	return text;
}

void readable_fit(struct words *words, size_t width)
{
	const size_t whole = readable_width(words->text);

	if (whole <= width || width < strlen(ELLIPSIS))
		return;

	const size_t kept = width - strlen(ELLIPSIS), tail = kept / 3;
	const struct words original = *words;

	words->text[skip(original.text, kept - tail) - original.text] = '\0';
	readable_append(words, ELLIPSIS);
	readable_append(words, skip(original.text, whole - tail));
}
