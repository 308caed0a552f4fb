/* Shortens the texts of a column, so that those which differ still do. */
#ifndef SINKS_TEXT_DISTINCT_H
#define SINKS_TEXT_DISTINCT_H

#include "cells.h"

/* So many characters always fit struct words. */
#define DISTINCT_WIDEST 250

struct entry {
	const char *whole; /* from readable_copy */
	struct words shown;
};

/* Fills in each `shown`, through `shorten` unless that would make it like another. `width` is from
 * 12 to DISTINCT_WIDEST. */
void shorten_distinctly(struct entry *entries, size_t count, size_t width,
			struct words (*shorten)(const char *text, size_t width));

#endif
