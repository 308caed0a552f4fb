/* Durations in 64 buckets an octave: at most 30 KiB, and percentiles within 0.8%. */
#ifndef ANALYSIS_STATS_HISTOGRAM_H
#define ANALYSIS_STATS_HISTOGRAM_H

#include "analysis/stored.h"

#define HISTOGRAM_OCTAVE_BITS 6
#define HISTOGRAM_FEW 6

/* All zeros is an empty one. Only the buckets between the extremes take memory. */
struct histogram {
	uint64_t *counts;
	uint32_t first, length;
	/* The first buckets, in order, until there are more: most of a million names have few. */
	struct {
		uint16_t bucket, count;
	} few[HISTOGRAM_FEW];
};

/* For a bucket that `counts` does not hold yet. */
void histogram_add_outside(struct histogram *histogram, uint32_t bucket, uint64_t count);
/* The middle of the bucket that holds the `rank`th smallest value, from 1. */
uint64_t histogram_value(const struct histogram *histogram, uint64_t rank);
void histogram_store(const struct histogram *histogram, byte_vec *out);
/* Adds to it. */
void histogram_load(struct histogram *histogram, struct stored *in);
void histogram_free(struct histogram *histogram);

static inline void histogram_add_many(struct histogram *histogram, uint64_t value, uint64_t count)
{
	const uint32_t top = 63 - (uint32_t)__builtin_clzll(value | 1U << HISTOGRAM_OCTAVE_BITS);
	const uint32_t shift = top - HISTOGRAM_OCTAVE_BITS;
	const uint32_t bucket = (shift << HISTOGRAM_OCTAVE_BITS) + (uint32_t)(value >> shift);

	if (bucket - histogram->first < histogram->length)
		histogram->counts[bucket - histogram->first] += count;
	else
		histogram_add_outside(histogram, bucket, count);
}

static inline void histogram_add(struct histogram *histogram, uint64_t value)
{
	histogram_add_many(histogram, value, 1);
}

#endif
