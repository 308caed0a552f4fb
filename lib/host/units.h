/* Times, sizes and counts as people read and write them. */
#ifndef HOST_UNITS_H
#define HOST_UNITS_H

#include <stdint.h>

/* Returned by value, so that several can be arguments of one printf. */
struct figure {
	char text[96];
};

/* Three digits and a unit: "1.23 ms", "64.0 MiB", "11.8 GB/s". */
struct figure figure_time(double ns);
struct figure figure_bytes(double bytes);
struct figure figure_rate(double bytes_per_s);
/* "12,345". */
struct figure figure_count(uint64_t count);
/* "2nd", "12th". */
struct figure figure_ordinal(uint64_t number);
/* The start of a name that may be thousands of bytes long. */
struct figure figure_name(const char *name);

/* Of "200ms" and "64M". They return NULL, or what is wrong, which the caller frees. */
char *units_parse_time(const char *text, int64_t *ns);
char *units_parse_size(const char *text, int64_t *bytes);

#endif
