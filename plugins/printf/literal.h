/* C string literals, as kernels and format tables spell them. */
#ifndef PRINTF_LITERAL_H
#define PRINTF_LITERAL_H

#include "guest/arena.h"

/* Adds the bytes of the literal whose quote is at `from`. Returns its end, or NULL if it is bad. */
const char *literal_read(struct arena *arena, text_list *bytes, const char *from);
void literal_write(struct arena *arena, text_list *out, const char *text);

#endif
