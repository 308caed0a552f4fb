/* The preprocessor. Macros that the compiler itself defines stay as names. */
#ifndef PRINTF_EXPAND_H
#define PRINTF_EXPAND_H

#include "unit.h"

struct expansion {
	token_list source; /* as written */
	token_list code; /* as the compiler proper sees it; `use` ties the two together */
};

/* `taken` has a flag for each of the unit's branches. */
struct expansion expand(struct symbols *symbols, const struct unit *unit, const bool *taken);

#endif
