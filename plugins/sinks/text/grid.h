/* Rows of words, printed in aligned columns. The first row is the heading. */
#ifndef SINKS_TEXT_GRID_H
#define SINKS_TEXT_GRID_H

#include "cells.h"
#include "host/memory.h"

#define GRID_COLUMNS 16

struct screen {
	FILE *out;
	size_t width;
	const char *bold, *dim, *alert, *plain; /* escape sequences, or empty */
};

struct grid {
	VEC(char *[GRID_COLUMNS]) rows;
	size_t column;
	bool left[GRID_COLUMNS]; /* text; numbers go to the right */
	size_t optional; /* a column that goes if the first would be cramped; 0 for none */
	size_t source; /* a column of source text, which gets the room that is left; 0 for none */
	size_t widest; /* of any other column of text but the first; 0 for no limit */
};

void grid_row(struct grid *grid);
void grid_add(struct grid *grid, const char *text);
/* Leaves out columns that are empty, shortens texts to fit, and frees the grid. */
void grid_print(struct grid *grid, const struct screen *screen);

#endif
