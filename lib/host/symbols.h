/* Guards the demangling of symbols that come from a capture. */
#ifndef HOST_SYMBOLS_H
#define HOST_SYMBOLS_H

#include <stdbool.h>
#include <stddef.h>

/* Starts the demangler, and says whether demangle_symbol gets through all of these in a second. */
bool symbols_can_be_demangled(const char *const *symbols, size_t count);

#endif
