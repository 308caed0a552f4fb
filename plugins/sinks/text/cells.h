/* Values as people read them. */
#ifndef SINKS_TEXT_CELLS_H
#define SINKS_TEXT_CELLS_H

#include <gpuprof/sink.h>

#define ELLIPSIS "..."

/* Room for any number, and for more text than a line shows. */
struct words {
	char text[1024];
};

/* Three figures and a unit: "1.23 ms", "64.0 MiB", "11.8 GB/s". "n/a" if it is not present. */
struct words readable_cell(uint32_t type, const struct gpuprof_cell *cell);
struct words readable_share(const struct gpuprof_cell *part, int64_t whole);
/* Appends `text` with nothing left in it that a terminal would act on. */
void readable_append(struct words *words, const char *text);
/* The same for a text of any length. The caller frees it. */
char *readable_copy(const char *text);

/* The rest take text that is readable already, and count in characters. */
size_t readable_width(const char *text);
const char *readable_skip(const char *text, size_t characters);
/* Shortens it to `width`, by taking out its middle. */
struct words readable_fit(const char *text, size_t width);
/* The same, by taking off its end. */
struct words readable_cut(const char *text, size_t width);

#endif
