#include "capture/column.h"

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

static struct column_code choose(const uint64_t *values, size_t count,
				 const uint64_t *const references[PREDICTOR_COUNT])
{
	struct column_code best = {.predictor = FROM_ZERO, .base = values[0]};

	if (count == 1)
		return best;

	/* All are judged on the rows that have a previous one. */
	unsigned least = estimate(values + 1, NULL, count - 1, &best.base);

	for (unsigned predictor = FROM_PREVIOUS; predictor < PREDICTOR_COUNT; predictor++) {
		if (predictor != FROM_PREVIOUS && !references[predictor])
			continue;

		const uint64_t *from =
			predictor == FROM_PREVIOUS ? values : references[predictor] + 1;
		uint64_t base = 0;
		const unsigned bits = estimate(values + 1, from, count - 1, &base);

		if (bits < least) {
			least = bits;
			best = (struct column_code){(uint8_t)predictor, 0, base, values[0] - base};
		}
	}
	return best;
}

void column_put_planes(const uint64_t *values, size_t count, unsigned width, struct payload *planes)
{
	vec_reserve(&planes->bytes, planes->bytes.count + count * width);
	for (unsigned plane = 0; plane < width; plane++) {
		uint8_t *restrict out = planes->bytes.at + planes->bytes.count;

		if (count >= OWN_TABLE_LENGTH && plane < 2)
			*vec_add(&planes->breaks) = planes->bytes.count;
		for (size_t row = 0; row < count; row++)
			out[row] = (uint8_t)(values[row] >> (8 * plane));
		planes->bytes.count += count;
	}
}

struct column_code column_encode(uint64_t *values, size_t count,
				 const uint64_t *const references[PREDICTOR_COUNT],
				 struct payload *planes)
{
	struct column_code code = choose(values, count, references);
	const uint64_t *from = references[code.predictor];
	const bool chained = code.predictor == FROM_PREVIOUS;
	uint64_t previous = chained ? code.seed : 0, used_bits = 0;

	for (size_t row = 0; row < count; row++) {
		const uint64_t value = values[row];

		values[row] = zigzag(value - (from ? from[row] : previous) - code.base);
		used_bits |= values[row];
		if (chained)
			previous = value;
	}
	code.width = (uint8_t)((bit_length(used_bits) + 7) / 8);
	column_put_planes(values, count, code.width, planes);
	return code;
}
