#include "host/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define LONGEST_NAME 40

static struct word scaled(double value, double step, const char *const units[4])
{
	struct word word;
	size_t unit = 0;

	for (; value >= 999.5 && unit < 3; unit++)
		value /= step;
	snprintf(word.text, sizeof(word.text), "%.*f %s",
		 unit ? (value < 99.95) + (value < 9.995) : 0, value, units[unit]);
	return word;
}

struct word word_time(double ns)
{
	return scaled(ns, 1000, (const char *const[]){"ns", "us", "ms", "s"});
}

struct word word_bytes(double bytes)
{
	return scaled(bytes, 1024, (const char *const[]){"B", "KiB", "MiB", "GiB"});
}

struct word word_count(uint64_t count)
{
	struct word word = {""};
	char digits[24], *out = word.text;
	const int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	return word;
}

struct word word_name(const char *name)
{
	struct word word;
	size_t length = strnlen(name, LONGEST_NAME);

	while (length && (name[length] & 0xc0) == 0x80)
		length--;
	snprintf(word.text, sizeof(word.text), "%.*s%s", (int)length, name,
		 name[length] ? "..." : "");
	return word;
}
