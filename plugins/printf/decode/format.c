/* Parses the conversions of a format string. */
#include "format.h"

#define MAX_WIDTH 4096

/* Stops growing above MAX_WIDTH. */
static int32_t read_number(const char **at)
{
	int32_t number = 0;

	for (; **at >= '0' && **at <= '9'; ++*at) {
		if (number <= MAX_WIDTH)
			number = number * 10 + (**at - '0');
	}
	return number;
}

static uint32_t read_length(const char **at)
{
	/* z and t came with OpenCL C 3.1. No version has ll, but runtimes take it. */
	static const struct {
		const char *name;
		uint32_t bytes;
	} lengths[] = {{"hh", 1}, {"hl", 4}, {"h", 2}, {"ll", 8}, {"l", 8}, {"z", 8}, {"t", 8}};

	for (size_t i = 0; i < LENGTH(lengths); i++) {
		if (strncmp(*at, lengths[i].name, strlen(lengths[i].name)) == 0) {
			*at += strlen(lengths[i].name);
			return lengths[i].bytes;
		}
	}
	return 0;
}

static enum value_kind kind_of(char letter)
{
	static const char *const letters[] = {
		[VALUE_SIGNED] = "di",	 [VALUE_UNSIGNED] = "ouxX", [VALUE_REAL] = "fFeEgGaA",
		[VALUE_CHARACTER] = "c", [VALUE_STRING] = "s",	    [VALUE_POINTER] = "p",
	};

	for (enum value_kind kind = VALUE_SIGNED; letter && kind <= VALUE_POINTER; kind++) {
		if (strchr(letters[kind], letter))
			return kind;
	}
	return VALUE_NONE;
}

static const char *fault_of(const struct piece *piece, bool vector)
{
	const uint32_t lanes = piece->lanes;

	if (piece->kind == VALUE_NONE)
		return "is not a conversion of OpenCL C";
	if (piece->width > MAX_WIDTH || piece->precision > MAX_WIDTH)
		return "has a width or precision above 4096";
	if (vector && lanes != 2 && lanes != 3 && lanes != 4 && lanes != 8 && lanes != 16)
		return "needs 2, 3, 4, 8 or 16 lanes";
	if (piece->kind > VALUE_REAL && (vector || piece->length))
		return "takes neither lanes nor a length";
	if (!vector && piece->length == 4)
		return "has hl, which is only for vectors";
	if (piece->kind == VALUE_REAL && piece->length == 1)
		return "has hh, which is only for integers";
	return NULL;
}

/* *at is past the percent sign, and ends up past the letter. */
static const char *read_conversion(const char **at, struct piece *piece)
{
	for (; **at && strchr("-+ #0", **at); ++*at) {
		if (!strchr(piece->flags, **at))
			piece->flags[strlen(piece->flags)] = **at;
	}
	piece->width = read_number(at);
	if (**at == '.') {
		++*at;
		piece->precision = read_number(at);
	}

	const bool vector = **at == 'v';

	*at += vector;
	piece->lanes = vector ? (uint32_t)read_number(at) : 1;
	piece->length = read_length(at);
	piece->letter = **at;
	piece->kind = kind_of(piece->letter);
	*at += (uint8_t)piece->letter > ' ';
	return fault_of(piece, vector);
}

const char *format_parse(struct arena *arena, const char *format, piece_list *pieces)
{
	while (*format) {
		const char *percent = strchrnul(format, '%'), *fault = NULL;
		struct piece piece = {format, (size_t)(percent - format), .precision = -1};

		format = *percent ? percent + 1 : percent;
		if (*percent && *format == '%') {
			piece.text_length++;
			format++;
		} else if (*percent) {
			fault = read_conversion(&format, &piece);
		}
		if (fault)
			return arena_printf(arena, "%.*s %s", (int)(format - percent), percent,
					    fault);
		*list_add(arena, pieces) = piece;
	}
	return NULL;
}
