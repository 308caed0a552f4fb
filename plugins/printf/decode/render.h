/* Formats one record of a printf buffer as text. */
#ifndef PRINTF_RENDER_H
#define PRINTF_RENDER_H

#include "buffer.h"

/* Adds the text of a record that reader_next has passed. The thread must be in the C locale. */
void render(struct arena *arena, text_list *out, const struct printed *printed, bool big_endian);

#endif
