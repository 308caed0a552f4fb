/* Lines of wide characters that fit a width, and hold nothing that a terminal would act on. */
#ifndef TOP_SCREEN_H
#define TOP_SCREEN_H

#include "host/memory.h"

#include <wchar.h>

enum style {
	PLAIN,
	BOLD,
	HEADING,
	ALERT,
};

struct screen_line {
	VEC(wchar_t) text; /* without a NUL */
	size_t width;
	enum style style;
};

/* Widths are those of the current locale. What that cannot show becomes '?'. */
struct screen {
	size_t width, height;
	VEC(struct screen_line) lines;
};

void screen_begin_line(struct screen *screen, enum style style);
/* These add to the last line. They take any bytes, and end what does not fit with "...". */
void screen_add(struct screen *screen, const char *format, ...) GPUPROF_PRINTF(2, 3);
/* Leaves `reserved` columns free. A long name loses its middle. */
void screen_add_name(struct screen *screen, const char *name, size_t reserved);
void screen_pad_to(struct screen *screen, size_t column);
/* Adds indented lines, broken at spaces. */
void screen_wrap(struct screen *screen, const char *text, size_t indent, size_t most_lines);
void screen_truncate(struct screen *screen, size_t count);
void screen_free(struct screen *screen);

#endif
