#include "analysis/histogram.h"

#include "base/mem.h"

void histogram_widen(struct histogram *histogram, uint32_t bucket)
{
	const uint32_t first = histogram->length ? MIN(histogram->first, bucket) : bucket;
	const uint32_t end = MAX(histogram->first + histogram->length, bucket + 1);
	uint64_t *counts = xcalloc(end - first, sizeof(*counts));

	if (histogram->length)
		memcpy(counts + (histogram->first - first), histogram->counts,
		       histogram->length * sizeof(*counts));
	free(histogram->counts);
	*histogram = (struct histogram){counts, first, end - first};
}

uint64_t histogram_value(const struct histogram *histogram, uint64_t rank)
{
	uint32_t index = 0;

	for (; index + 1 < histogram->length && rank > histogram->counts[index]; index++)
		rank -= histogram->counts[index];

	const uint32_t bucket = histogram->first + index;
	const uint32_t shift = MAX(bucket >> HISTOGRAM_OCTAVE_BITS, 1) - 1;
	const uint64_t lowest = (uint64_t)(bucket - (shift << HISTOGRAM_OCTAVE_BITS)) << shift;

	return lowest + (UINT64_C(1) << shift >> 1);
}

void histogram_free(struct histogram *histogram)
{
	free(histogram->counts);
	*histogram = (struct histogram){0};
}
