/* Chooses how to store one column of numbers, and stores it as byte planes. */
#ifndef CAPTURE_FORMAT_COLUMN_H
#define CAPTURE_FORMAT_COLUMN_H

#include "capture/format/encode.h"

struct column_code {
	uint8_t predictor, width;
	uint64_t base, seed; /* the seed precedes the first value, for FROM_PREVIOUS */
};

/*
 * `references` has, for each predictor that may be used besides FROM_ZERO and FROM_PREVIOUS, what
 * it predicts for each row. `values` is overwritten.
 */
struct column_code column_encode(uint64_t *values, size_t count,
				 const uint64_t *const references[PREDICTOR_COUNT],
				 struct payload *planes);
void column_put_planes(const uint64_t *values, size_t count, unsigned width,
		       struct payload *planes);

#endif
