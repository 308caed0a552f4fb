/* Figures inside the sentences that the analysis writes. */
#ifndef HOST_UNITS_H
#define HOST_UNITS_H

#include <stdint.h>

struct word {
	char text[96];
};

/* Three figures and a unit. */
struct word word_time(double ns);
struct word word_bytes(double bytes);
struct word word_count(uint64_t count);
/* The start of a name that may be thousands of bytes long. */
struct word word_name(const char *name);

#endif
