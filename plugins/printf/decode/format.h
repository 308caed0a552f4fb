/* The grammar of OpenCL C's format strings. */
#ifndef PRINTF_FORMAT_H
#define PRINTF_FORMAT_H

#include "guest/arena.h"

enum value_kind {
	VALUE_NONE, /* only text */
	VALUE_SURPLUS, /* an argument that no conversion takes */
	VALUE_SIGNED,
	VALUE_UNSIGNED,
	VALUE_REAL,
	VALUE_CHARACTER,
	VALUE_STRING,
	VALUE_POINTER,
};

/* Some text, and the conversion that follows it. */
struct piece {
	const char *text; /* inside the format */
	size_t text_length;
	enum value_kind kind;
	char letter;
	char flags[6]; /* each at most once */
	int32_t width, precision; /* 0 and -1 if there is none */
	uint32_t lanes; /* 1 for a scalar */
	uint32_t length; /* the bytes that hh, h, hl or l stand for, or 0 */

	/* From the format table: */
	uint32_t size; /* of the argument; 0 for an inline string that ends at its NUL */
	bool is_inline;
};

typedef VEC(struct piece) piece_list;

/* Adds the format's pieces. Returns NULL, or what is wrong with it. */
const char *format_parse(struct arena *arena, const char *format, piece_list *pieces);

/* Three lanes take the room of four. */
static inline uint32_t piece_slots(const struct piece *piece)
{
	return piece->lanes == 3 ? 4 : piece->lanes;
}

#endif
