/* The format table, which says what a record's id stands for. docs/printf.md gives its text. */
#ifndef PRINTF_TABLE_H
#define PRINTF_TABLE_H

#include "format.h"

struct format {
	uint32_t id;
	text_list strings; /* the format, then the literals of %s, each with its NUL */
	piece_list pieces;
	uint32_t line; /* 0 if it is not known */
	const char *file; /* NULL for the program's own source */
};

struct table {
	VEC(struct format) formats; /* by id */
	VEC(const char *) kernels; /* globs for those that take the buffer themselves */
};

/* These two fail the arena's job, with the line and what is wrong with it. */
void table_parse(struct arena *arena, struct table *table, const char *name, const char *text);
void table_load(struct arena *arena, struct table *table, const char *path);

/* NULL if there is none. */
const struct format *table_find(const struct table *table, uint32_t id);

#endif
