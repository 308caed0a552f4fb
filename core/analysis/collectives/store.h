/* Parts, as a summary holds them. */
#ifndef ANALYSIS_COLLECTIVES_STORE_H
#define ANALYSIS_COLLECTIVES_STORE_H

#include "analysis/collectives/part.h"
#include "analysis/stored.h"

void parts_store(byte_vec *out, const part_vec *parts);
/* Adds to `parts`, with times moved by `shift_ns`. */
void parts_load(struct stored *in, part_vec *parts, const char *clock, int64_t shift_ns);

#endif
