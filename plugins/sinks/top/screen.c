/* Measures, cuts and wraps the program's text for a terminal. */
#include "screen.h"

#include "host/utf8.h"

#define DOTS 3

typedef VEC(wchar_t) wide_vec;

/* These have no width, and can hide or reorder the text around them. */
static bool is_invisible(wchar_t character)
{
	return character >= 0x2000 && character < 0x2070 && wcwidth(character) == 0;
}

static wide_vec widen(const char *text)
{
	wide_vec wide = {0};

	vec_reserve(&wide, 1);
	for (size_t length = 0; *text; text += MAX(length, 1)) {
		const unsigned char *bytes = (const unsigned char *)text;

		length = utf8_length(text);

		wchar_t character = length == 1 ? bytes[0] : bytes[0] & (0x7f >> length);

		for (size_t i = 1; i < length; i++)
			character = character << 6 | (bytes[i] & 0x3f);
		if (*text == '\n' || *text == '\t')
			character = L' ';
		*vec_add(&wide) = length && wcwidth(character) >= 0 && !is_invisible(character)
					  ? character
					  : L'?';
	}
	return wide;
}

static size_t width_of(wchar_t character)
{
	return (size_t)wcwidth(character);
}

/* How many characters fit into `room` columns, from the start or else from the end. */
static size_t count_fitting(const wchar_t *text, size_t count, size_t room, bool from_end)
{
	size_t taken = 0;

	for (; taken < count; taken++) {
		const size_t width = width_of(text[from_end ? count - 1 - taken : taken]);

		if (width > room)
			break;
		room -= width;
	}
	return taken;
}

static struct screen_line *last_line(const struct screen *screen)
{
	return &screen->lines.at[screen->lines.count - 1];
}

static void append(struct screen_line *line, const wchar_t *text, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		*vec_add(&line->text) = text[i];
		line->width += width_of(text[i]);
	}
}

static void append_fitted(struct screen *screen, const wchar_t *text, size_t count, size_t reserved,
			  bool with_end)
{
	struct screen_line *line = last_line(screen);
	const size_t room = screen->width - MIN(line->width + reserved, screen->width);

	if (count_fitting(text, count, room, false) == count) {
		append(line, text, count);
		return;
	}

	const size_t dots = MIN(room, DOTS), end_room = with_end ? (room - dots) / 3 : 0;
	const size_t end = end_room ? count_fitting(text, count, end_room, true) : 0;

	append(line, text, count_fitting(text, count, room - dots - end_room, false));
	append(line, L"...", dots);
	append(line, text + count - end, end);
}

void screen_begin_line(struct screen *screen, enum style style)
{
	*vec_add(&screen->lines) = (struct screen_line){.style = style};
}

void screen_add(struct screen *screen, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *text = xvprintf(format, arguments);
	va_end(arguments);

	wide_vec wide = widen(text);

	append_fitted(screen, wide.at, wide.count, 0, false);
	vec_free(&wide);
	free(text);
}

void screen_add_name(struct screen *screen, const char *name, size_t reserved)
{
	wide_vec wide = widen(name);

	append_fitted(screen, wide.at, wide.count, reserved, true);
	vec_free(&wide);
}

void screen_pad_to(struct screen *screen, size_t column)
{
	while (last_line(screen)->width < MIN(column, screen->width))
		append(last_line(screen), L" ", 1);
}

void screen_wrap(struct screen *screen, const char *text, size_t indent, size_t most_lines)
{
	const size_t room = screen->width - MIN(indent, screen->width);
	wide_vec wide = widen(text);

	for (size_t at = 0; most_lines--;) {
		while (at < wide.count && wide.at[at] == L' ')
			at++;
		if (at == wide.count)
			break;

		const size_t left = wide.count - at;
		const size_t fitting =
			most_lines ? count_fitting(wide.at + at, left, room, false) : left;
		size_t count = fitting;

		while (fitting < left && count && wide.at[at + count] != L' ')
			count--;
		count = count ? count : fitting;
		screen_begin_line(screen, PLAIN);
		screen_pad_to(screen, indent);
		append_fitted(screen, wide.at + at, count, 0, false);
		at += count;
	}
	vec_free(&wide);
}

void screen_truncate(struct screen *screen, size_t count)
{
	for (; screen->lines.count > count; screen->lines.count--)
		vec_free(&last_line(screen)->text);
}

void screen_free(struct screen *screen)
{
	screen_truncate(screen, 0);
	vec_free(&screen->lines);
}
