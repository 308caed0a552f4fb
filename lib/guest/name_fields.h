/* Frameworks put numbers that change with every call into their ranges' names. */
#ifndef GUEST_NAME_FIELDS_H
#define GUEST_NAME_FIELDS_H

#include <stdbool.h>
#include <stddef.h>

#define NAME_FIELDS 8

struct name_piece {
	const char *text;
	size_t length;
};

struct name_field {
	struct name_piece key, value;
};

/* They point into the name. A range is best called "STEM:SUBJECT", or without a subject "STEM". */
struct name_parts {
	struct name_piece stem, subject;
	size_t count; /* 0 if the name has no fields, and is all stem */
	struct name_field fields[NAME_FIELDS];
};

void name_split(const char *name, struct name_parts *parts);
/* Only what would be written the same way again, so that "007" stays text. */
bool name_piece_is_number(struct name_piece value);

#endif
