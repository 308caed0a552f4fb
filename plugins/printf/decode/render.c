/*
 * Formats a record's arguments.
 *
 * libc gets only formats that are made here, from a conversion's parsed fields.
 */
#include "render.h"

#include <math.h>
#include <stdio.h>

#define MAX_DIGITS 24

struct output {
	struct arena *arena;
	text_list *text;
};

struct specification {
	char text[16];
};

/* It takes a width and a precision before the value. */
static struct specification specify(const struct piece *piece, const char *length)
{
	struct specification made = {"%"};

	*stpcpy(stpcpy(stpcpy(made.text + 1, piece->flags), "*.*"), length) = piece->letter;
	return made;
}

static void add_padded(struct output out, const struct piece *piece, const char *text,
		       size_t length)
{
	const int padding = (size_t)piece->width > length ? piece->width - (int)length : 0;
	const bool left = padding && strchr(piece->flags, '-');

	if (padding && !left)
		text_printf(out.arena, out.text, "%*s", padding, "");
	text_add(out.arena, out.text, text, length);
	if (left)
		text_printf(out.arena, out.text, "%*s", padding, "");
}

/* The last `decimals` digits of the number come after a point. */
static void add_decimal(struct output out, const struct piece *piece, bool negative,
			uint64_t number, int32_t decimals)
{
	char digits[MAX_DIGITS], *const end = digits + sizeof(digits), *at = end;

	for (int32_t place = 0; number || place <= decimals; place++, number /= 10) {
		if (place && place == decimals)
			*--at = '.';
		*--at = (char)('0' + number % 10);
	}
	if (negative)
		*--at = '-';
	add_padded(out, piece, at, (size_t)(end - at));
}

/* The usual %f, rounded exactly as libc does, at a fraction of its cost. */
static bool add_fixed(struct output out, const struct piece *piece, double value)
{
#ifdef __SIZEOF_INT128__
	const int32_t decimals = piece->precision < 0 ? 6 : piece->precision;
	uint64_t bits = 0, scale = 1;

	memcpy(&bits, &value, sizeof(bits));

	const int32_t shift = value == 0 ? 1 : 1075 - (int32_t)(bits >> 52 & 0x7ff);
	const uint64_t leading = UINT64_C(1) << 52;
	__uint128_t scaled = value == 0 ? 0 : leading | (bits & (leading - 1));

	if (piece->letter != 'f' || *piece->flags || decimals > 19 || shift < 1 || shift > 127)
		return false;
	for (int32_t i = 0; i < decimals; i++)
		scale *= 10;
	scaled *= scale;
	scaled = (scaled + ((__uint128_t)1 << (shift - 1)) - 1 + (scaled >> shift & 1)) >> shift;
	if (scaled > UINT64_MAX)
		return false;
	add_decimal(out, piece, bits >> 63, (uint64_t)scaled, decimals);
	return true;
#else
	return false;
#endif
}

static double half_value(uint64_t bits)
{
	const uint32_t exponent = bits >> 10 & 0x1f, fraction = bits & 0x3ff;
	double value = fraction ? NAN : INFINITY;

	if (exponent < 0x1f)
		value = (exponent ? (double)(fraction | 0x400) * (1U << (exponent - 1))
				  : fraction) /
			0x1p24;
	return bits >> 15 ? -value : value;
}

static double real_value(uint64_t bits, uint32_t size)
{
	double wide = 0;
	float narrow = 0;

	memcpy(&wide, &bits, sizeof(wide));
	memcpy(&narrow, &(uint32_t){(uint32_t)bits}, sizeof(narrow));
	if (size == 2)
		return half_value(bits);
	return size == 4 ? narrow : wide;
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"

static void add_real(struct output out, const struct piece *piece, double value)
{
	if (!add_fixed(out, piece, value))
		text_printf(out.arena, out.text, specify(piece, "").text, piece->width,
			    piece->precision, value);
}

static void add_integer(struct output out, const struct piece *piece, uint64_t bits, uint32_t size)
{
	const uint32_t unmarked = piece->lanes > 1 ? size : 4;
	const uint32_t asked = piece->length ? piece->length : unmarked;
	const uint32_t bytes = asked < size ? asked : size;
	const uint64_t mask = bytes < 8 ? (UINT64_C(1) << 8 * bytes) - 1 : UINT64_MAX;
	const uint64_t sign = mask ^ mask >> 1;
	const bool negative = piece->kind == VALUE_SIGNED && bits & sign;
	const uint64_t value = negative ? bits | ~mask : bits & mask;

	if (!*piece->flags && piece->precision < 0 &&
	    (piece->kind == VALUE_SIGNED || piece->letter == 'u'))
		add_decimal(out, piece, negative, negative ? -value : value, 0);
	else
		text_printf(out.arena, out.text, specify(piece, "ll").text, piece->width,
			    piece->precision, (unsigned long long)value);
}

#pragma GCC diagnostic pop

static void add_string(struct output out, const struct piece *piece, const char *text)
{
	add_padded(out, piece, text,
		   piece->precision < 0 ? strlen(text) : strnlen(text, (size_t)piece->precision));
}

static void add_pointer(struct output out, const struct piece *piece, uint64_t address)
{
	char text[MAX_DIGITS];
	const int length = snprintf(text, sizeof(text), "0x%llx", (unsigned long long)address);

	add_padded(out, piece, text, (size_t)length);
}

static void add_lanes(struct output out, const struct format *format, const struct piece *piece,
		      const uint8_t *at, bool big_endian)
{
	const uint32_t size = piece->size >> __builtin_ctz(piece_slots(piece));

	for (uint32_t lane = 0; lane < piece->lanes; lane++, at += size) {
		const uint64_t bits = read_unsigned(at, size, big_endian);

		if (lane)
			text_add(out.arena, out.text, ",", 1);
		if (piece->kind == VALUE_REAL)
			add_real(out, piece, real_value(bits, size));
		else if (piece->kind == VALUE_CHARACTER)
			add_padded(out, piece, &(char){(char)bits}, 1);
		else if (piece->kind == VALUE_STRING)
			add_string(out, piece, format->strings.at + bits);
		else if (piece->kind == VALUE_POINTER)
			add_pointer(out, piece, bits);
		else
			add_integer(out, piece, bits, size);
	}
}

void render(struct arena *arena, text_list *out, const struct printed *printed, bool big_endian)
{
	const struct output output = {arena, out};
	const piece_list *pieces = &printed->format->pieces;
	const uint8_t *argument = printed->arguments;

	text_put(arena, out, "");
	for (size_t i = 0; i < pieces->count; i++) {
		const struct piece *piece = &pieces->at[i];

		text_add(arena, out, piece->text, piece->text_length);
		if (piece->kind > VALUE_SURPLUS && piece->is_inline)
			add_string(output, piece, (const char *)argument);
		else if (piece->kind > VALUE_SURPLUS)
			add_lanes(output, printed->format, piece, argument, big_endian);
		argument += argument_room(piece, argument);
	}
}
