/* Formats and parses quantities with units. */
#include "host/units.h"

#include "host/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define LONGEST_NAME 40

#define LARGEST (INT64_C(1) << 60)

struct units {
	const char *example;
	const char *names[14]; /* ends with NULL */
	int64_t scales[14];
};

static const struct units times = {
	"a time such as 200ms, in ns, us, ms, s, m or h",
	{"ns", "us", "ms", "s", "m", "h", "\xc2\xb5s", "\xce\xbcs", "sec", "min", "hr"},
	{1, 1000, 1000000, 1000000000, 60000000000, 3600000000000, 1000, 1000, 1000000000,
	 60000000000, 3600000000000},
};

static const struct units sizes = {
	"a size such as 64M, in bytes, K, M or G",
	{"", "B", "K", "KB", "KiB", "M", "MB", "MiB", "G", "GB", "GiB"},
	{1, 1, 1 << 10, 1 << 10, 1 << 10, 1 << 20, 1 << 20, 1 << 20, 1 << 30, 1 << 30, 1 << 30},
};

/* `units` ends with NULL. Numbers of the first unit are whole. */
static struct figure scaled(double value, double step, const char *const *units)
{
	struct figure figure;
	size_t unit = 0;

	for (; value >= 999.5 && units[unit + 1]; unit++)
		value /= step;
	snprintf(figure.text, sizeof(figure.text), "%.*f %s",
		 unit ? (value < 99.95) + (value < 9.995) : 0, value, units[unit]);
	return figure;
}

struct figure figure_time(double ns)
{
	return scaled(ns, 1000, (const char *const[]){"ns", "us", "ms", "s", NULL});
}

struct figure figure_bytes(double bytes)
{
	return scaled(bytes, 1024, (const char *const[]){"B", "KiB", "MiB", "GiB", "TiB", NULL});
}

struct figure figure_rate(double bytes_per_s)
{
	return scaled(bytes_per_s, 1000,
		      (const char *const[]){"B/s", "kB/s", "MB/s", "GB/s", "TB/s", NULL});
}

struct figure figure_count(uint64_t count)
{
	struct figure figure = {""};
	char digits[24], *out = figure.text;
	const int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	return figure;
}

struct figure figure_ordinal(uint64_t number)
{
	static const char *const endings[] = {"th", "st", "nd", "rd"};
	const bool special = number % 10 < LENGTH(endings) && number % 100 / 10 != 1;
	struct figure figure = figure_count(number);
	const size_t length = strlen(figure.text);

	snprintf(figure.text + length, sizeof(figure.text) - length, "%s",
		 endings[special ? number % 10 : 0]);
	return figure;
}

struct figure figure_name(const char *name)
{
	struct figure figure;
	size_t length = strnlen(name, LONGEST_NAME);

	while (length && (name[length] & 0xc0) == 0x80)
		length--;
	snprintf(figure.text, sizeof(figure.text), "%.*s%s", (int)length, name,
		 name[length] ? "..." : "");
	return figure;
}

static char *parse_quantity(const char *text, const struct units *units, int64_t *number)
{
	char *end = NULL;
	const long double amount = strtold(text, &end);
	const char *unit = end + strspn(end, " \t");
	const int found = text_find(unit, units->names);

	if (end == text || !(isdigit((unsigned char)text[0]) || text[0] == '.') || *end == ',')
		return xprintf("'%s' is not %s", text, units->example);
	if (found < 0 && !*unit && amount == 0) {
		*number = 0;
		return NULL;
	}
	if (found < 0)
		return xprintf("'%s' is not %s; did you mean '%.*s%s'?", text, units->example,
			       (int)(end - text), text,
			       *unit ? text_nearest(unit, units->names) : "ms");
	if (amount * units->scales[found] >= LARGEST)
		return xprintf("'%s' is too large", text);
	*number = (int64_t)(amount * units->scales[found] + 0.5L);
	return NULL;
}

char *units_parse_time(const char *text, int64_t *ns)
{
	return parse_quantity(text, &times, ns);
}

char *units_parse_size(const char *text, int64_t *bytes)
{
	return parse_quantity(text, &sizes, bytes);
}
