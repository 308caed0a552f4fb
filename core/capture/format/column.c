/* Picks the best predictor for a column, and writes its byte planes. */
#include "capture/format/column.h"

#include <stdbool.h>

#define SAMPLES 24
/* A plane this long pays for an entropy table of its own. */
#define OWN_TABLE_LENGTH 400

static unsigned bit_length(uint64_t value)
{
	return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

/* The bits that a sample of rows would take, around their median, which becomes *base. */
static unsigned estimate(const uint64_t *values, const uint64_t *references, size_t count,
			 uint64_t *base)
{
	const size_t samples = MIN(count, SAMPLES);
	int64_t sorted[SAMPLES] = {0};
	unsigned bits = 0;

	for (size_t i = 0; i < samples; i++) {
		const size_t row = i * count / samples;
		const int64_t difference =
			(int64_t)(values[row] - (references ? references[row] : 0));
		size_t place = i;

		for (; place && sorted[place - 1] > difference; place--)
			sorted[place] = sorted[place - 1];
		sorted[place] = difference;
	}
	*base = (uint64_t)sorted[samples / 2];
	for (size_t i = 0; i < samples; i++)
		bits += bit_length(zigzag((uint64_t)sorted[i] - *base));
	return bits;
}

/* In a short column, the base and the seed are much of the cost. */
static struct column_code choose(const uint64_t *values, size_t count,
				 const uint64_t *const references[PREDICTOR_COUNT])
{
	/* All are judged on the rows that have a previous one, if there are any. */
	const size_t first = count > 1, rows = count - first;
	struct column_code best = {0};
	size_t least = SIZE_MAX;

	for (unsigned predictor = FROM_ZERO; predictor < PREDICTOR_COUNT; predictor++) {
		const bool chained = predictor == FROM_PREVIOUS;
		const uint64_t *from = references[predictor];

		if (predictor != FROM_ZERO && !(chained ? first : from != NULL))
			continue;

		uint64_t base = 0;
		const unsigned sampled = estimate(values + first,
						  chained ? values
						  : from  ? from + first
							  : NULL,
						  rows, &base);
		const uint64_t seed = chained ? values[0] - base : 0;
		const size_t bits = sampled * count / MIN(rows, SAMPLES) +
				    bit_length(zigzag(base)) +
				    (chained ? 8 + bit_length(zigzag(seed)) : 0);

		if (bits < least) {
			least = bits;
			best = (struct column_code){(uint8_t)predictor, 0, base, seed};
		}
	}
	return best;
}

void column_put_planes(const uint64_t *values, size_t count, unsigned width, struct payload *planes)
{
	vec_reserve(&planes->bytes, planes->bytes.count + count * width);
	for (unsigned plane = 0; plane < width; plane++) {
		uint8_t *restrict out = planes->bytes.at + planes->bytes.count;
		const uint8_t *restrict in = (const uint8_t *)values + plane;

		if (count >= OWN_TABLE_LENGTH && plane < 2)
			*vec_add(&planes->breaks) = planes->bytes.count;
#pragma GCC unroll 8
		for (size_t row = 0; row < count; row++)
			out[row] = in[row * sizeof(*values)];
		planes->bytes.count += count;
	}
}

struct column_code column_encode(uint64_t *values, size_t count,
				 const uint64_t *const references[PREDICTOR_COUNT],
				 struct payload *planes)
{
	struct column_code code = choose(values, count, references);
	const uint64_t *from = references[code.predictor];
	const uint64_t base = code.base;
	uint64_t previous = code.seed, used_bits = 0;

	for (size_t row = 0; from && row < count; row++)
		used_bits |= values[row] = zigzag(values[row] - from[row] - base);
	for (size_t row = 0; code.predictor == FROM_ZERO && row < count; row++)
		used_bits |= values[row] = zigzag(values[row] - base);
	for (size_t row = 0; code.predictor == FROM_PREVIOUS && row < count; row++) {
		const uint64_t value = values[row];

		used_bits |= values[row] = zigzag(value - previous - base);
		previous = value;
	}
	code.width = (uint8_t)((bit_length(used_bits) + 7) / 8);
	column_put_planes(values, count, code.width, planes);
	return code;
}
