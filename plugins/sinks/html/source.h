/* The lines around the user's costly ones, read from the files as they are now. */
#ifndef SINKS_HTML_SOURCE_H
#define SINKS_HTML_SOURCE_H

#include "page.h"

/* A line as the capture has it. */
struct line {
	const char *file, *text;
	uint32_t number;
	bool costly;
};

typedef VEC(struct line) line_vec;

/* Adds a list with an entry for each file of `lines`, which it sorts. */
void add_sources(struct page *page, line_vec *lines);

#endif
