/*
 * Rewrites the units of a program so that printf writes to a buffer, which each function that
 * prints gets as a last argument. All other text stays as it is, on its line. Only a macro use
 * that needs a change is written out expanded.
 */
#ifndef PRINTF_REWRITE_H
#define PRINTF_REWRITE_H

#include "unit.h"

struct rewritten {
	const char **sources; /* one for each unit; NULL if no branch that is taken calls printf */
	const char *table;
};

/* taken[i] has the flags for units[i]. Fails the arena's job at what it cannot follow. */
struct rewritten rewrite(struct arena *arena, const struct unit *units, const bool *const *taken,
			 size_t count, const char *prelude);

#endif
