/* A logarithmic histogram of durations, for percentiles. */
#include "analysis/stats/histogram.h"

#include "host/memory.h"

#include <stdbool.h>

static void widen(struct histogram *histogram, uint32_t bucket)
{
	const uint32_t first = histogram->length ? MIN(histogram->first, bucket) : bucket;
	const uint32_t end = MAX(histogram->first + histogram->length, bucket + 1);
	uint64_t *counts = xcalloc(end - first, sizeof(*counts));

	if (histogram->length)
		memcpy(counts + (histogram->first - first), histogram->counts,
		       histogram->length * sizeof(*counts));
	free(histogram->counts);
	histogram->counts = counts;
	histogram->first = first;
	histogram->length = end - first;
}

static bool add_to_few(struct histogram *histogram, uint32_t bucket, uint64_t count)
{
	__typeof__(histogram->few[0]) *few = histogram->few, *last = few + HISTOGRAM_FEW - 1;

	while (few < last && few->count && few->bucket < bucket)
		few++;

	const bool known = few->count && few->bucket == bucket;

	if (known ? count > (uint64_t)(UINT16_MAX - few->count) : last->count || count > UINT16_MAX)
		return false;
	if (!known) {
		memmove(few + 1, few, (size_t)(last - few) * sizeof(*few));
		few->bucket = (uint16_t)bucket;
		few->count = 0;
	}
	few->count += (uint16_t)count;
	return true;
}

void histogram_add_outside(struct histogram *histogram, uint32_t bucket, uint64_t count)
{
	if (!count || (!histogram->length && add_to_few(histogram, bucket, count)))
		return;
	widen(histogram, bucket);
	histogram->counts[bucket - histogram->first] += count;
	for (size_t i = 0; i < HISTOGRAM_FEW && histogram->few[i].count; i++) {
		widen(histogram, histogram->few[i].bucket);
		histogram->counts[histogram->few[i].bucket - histogram->first] +=
			histogram->few[i].count;
		histogram->few[i].count = 0;
	}
}

static uint32_t bucket_of_rank(const struct histogram *histogram, uint64_t rank)
{
	uint32_t index = 0;

	if (histogram->length) {
		for (; index + 1 < histogram->length && rank > histogram->counts[index]; index++)
			rank -= histogram->counts[index];
		return histogram->first + index;
	}
	for (; index + 1 < HISTOGRAM_FEW && histogram->few[index + 1].count &&
	       rank > histogram->few[index].count;
	     index++)
		rank -= histogram->few[index].count;
	return histogram->few[index].bucket;
}

uint64_t histogram_value(const struct histogram *histogram, uint64_t rank)
{
	const uint32_t bucket = bucket_of_rank(histogram, rank);
	const uint32_t shift = MAX(bucket >> HISTOGRAM_OCTAVE_BITS, 1) - 1;
	const uint64_t lowest = (uint64_t)(bucket - (shift << HISTOGRAM_OCTAVE_BITS)) << shift;

	return lowest + (UINT64_C(1) << shift >> 1);
}

static void store_bucket(byte_vec *out, uint32_t bucket, uint64_t count)
{
	if (!count)
		return;
	store_number(out, count);
	store_number(out, bucket);
}

void histogram_store(const struct histogram *histogram, byte_vec *out)
{
	for (uint32_t i = 0; i < histogram->length; i++)
		store_bucket(out, histogram->first + i, histogram->counts[i]);
	for (size_t i = 0; i < HISTOGRAM_FEW; i++)
		store_bucket(out, histogram->few[i].bucket, histogram->few[i].count);
	store_number(out, 0);
}

void histogram_load(struct histogram *histogram, struct stored *in)
{
	for (uint64_t count; (count = stored_number(in));) {
		const uint64_t bucket = stored_number(in);

		if (bucket >= (64 - HISTOGRAM_OCTAVE_BITS + 1) << HISTOGRAM_OCTAVE_BITS)
			in->failed = true;
		else if ((uint32_t)bucket - histogram->first < histogram->length)
			histogram->counts[bucket - histogram->first] += count;
		else
			histogram_add_outside(histogram, (uint32_t)bucket, count);
	}
}

void histogram_free(struct histogram *histogram)
{
	free(histogram->counts);
	*histogram = (struct histogram){0};
}
