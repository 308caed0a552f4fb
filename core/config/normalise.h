/* Reads a text file however an editor saved it. */
#ifndef CONFIG_NORMALISE_H
#define CONFIG_NORMALISE_H

#include "host/memory.h"

/*
 * A text file as UTF-8 with LF line ends, and without what editors add unseen: byte-order marks,
 * no-break spaces, curly quotes. NULL if it is not text. The caller frees the result.
 */
char *normalise_text(const byte_vec *file);

#endif
