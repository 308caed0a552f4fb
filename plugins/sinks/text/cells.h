/* Values as people read them. */
#ifndef SINKS_TEXT_CELLS_H
#define SINKS_TEXT_CELLS_H

#include <gpuprof/sink.h>

/* Room for any number, and for more text than a line shows. */
struct words {
	char text[1024];
};

/* Three figures and a unit: "1.23 ms", "64.0 MiB", "11.8 GB/s". "n/a" if it is not present. */
struct words readable_cell(uint32_t type, const struct gpuprof_cell *cell);
struct words readable_share(const struct gpuprof_cell *part, int64_t whole);
/* Appends `text` with nothing left in it that a terminal would act on. */
void readable_append(struct words *words, const char *text);
/* In characters. */
size_t readable_width(const char *text);
/* Shortens it to `width` characters, by taking out its middle. */
void readable_fit(struct words *words, size_t width);
/* The same, by taking off its end. */
void readable_cut(struct words *words, size_t width);

#endif
