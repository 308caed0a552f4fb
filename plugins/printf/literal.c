/* Quotes and unquotes C string literals. */
#include "literal.h"

static uint32_t digit_value(char digit)
{
	if (digit >= '0' && digit <= '9')
		return (uint32_t)(digit - '0');
	digit |= 0x20;
	return digit >= 'a' && digit <= 'f' ? (uint32_t)(digit - 'a' + 10) : UINT32_MAX;
}

static const char *read_digits(const char *from, uint32_t base, size_t least, size_t most,
			       uint32_t *value)
{
	size_t count = 0;

	for (*value = 0; count < most && digit_value(from[count]) < base; count++) {
		if (*value > 0x10ffff)
			return NULL;
		*value = *value * base + digit_value(from[count]);
	}
	return count < least ? NULL : from + count;
}

static void add_byte(struct arena *arena, text_list *bytes, uint32_t value)
{
	text_add(arena, bytes, &(char){(char)value}, 1);
}

static void add_utf8(struct arena *arena, text_list *bytes, uint32_t point)
{
	static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
	int more = (point > 0x7f) + (point > 0x7ff) + (point > 0xffff);

	add_byte(arena, bytes, leads[more] | point >> 6 * more);
	while (more--)
		add_byte(arena, bytes, 0x80 | (point >> 6 * more & 0x3f));
}

/* `from` is past the backslash. */
static const char *read_escape(struct arena *arena, text_list *bytes, const char *from)
{
	static const char letters[] = "abefnrtv", meanings[] = "\a\b\033\f\n\r\t\v";
	const char *letter = strchr(letters, *from);
	uint32_t value = (uint8_t)*from;

	if (!*from)
		return NULL;
	if (*from == 'u' || *from == 'U') {
		const size_t digits = *from == 'u' ? 4 : 8;

		from = read_digits(from + 1, 16, digits, digits, &value);
		add_utf8(arena, bytes, value);
		return value > 0x10ffff ? NULL : from;
	}
	if (*from == 'x')
		from = read_digits(from + 1, 16, 1, SIZE_MAX, &value);
	else if (digit_value(*from) < 8)
		from = read_digits(from, 8, 1, 3, &value);
	else
		from++;
	add_byte(arena, bytes, letter ? (uint8_t)meanings[letter - letters] : value);
	return value > UINT8_MAX ? NULL : from;
}

const char *literal_read(struct arena *arena, text_list *bytes, const char *from)
{
	if (*from++ != '"')
		return NULL;
	while (from) {
		const size_t plain = strcspn(from, "\"\\\n");

		text_add(arena, bytes, from, plain);
		from += plain;
		if (*from != '\\')
			return *from == '"' ? from + 1 : NULL;
		from = read_escape(arena, bytes, from + 1);
	}
	return NULL;
}

void literal_write(struct arena *arena, text_list *out, const char *text)
{
	text_put(arena, out, "\"");
	for (; *text; text++) {
		if (*text == '\n')
			text_put(arena, out, "\\n");
		else if (*text == '"' || *text == '\\')
			text_printf(arena, out, "\\%c", *text);
		else if ((uint8_t)*text < ' ')
			text_printf(arena, out, "\\%03o", (uint8_t)*text);
		else
			text_add(arena, out, text, 1);
	}
	text_put(arena, out, "\"");
}
