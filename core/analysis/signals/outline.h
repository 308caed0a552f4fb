/* A signal's means over equal intervals of time, for its sparkline. */
#ifndef ANALYSIS_SIGNALS_OUTLINE_H
#define ANALYSIS_SIGNALS_OUTLINE_H

#include "host/memory.h"

#define OUTLINE_BINS 120

struct outline {
	double mean, peak;
	char shape[OUTLINE_BINS + 1];
};

/* The integral of a signal's value, and of 1 while it was measured. Times are counted in bins. */
struct bins {
	double areas[OUTLINE_BINS], covers[OUTLINE_BINS];
	double slopes[OUTLINE_BINS]; /* changes in what whole bins add to `areas` */
};

struct stroke {
	double from, to, value;
};

/* All zeros is an empty one. Most of a million counters have few samples, and need no bins. */
struct sketch {
	struct bins *bins;
	struct stroke *strokes; /* the samples, while there are no bins */
	size_t count;
};

struct bins *sketch_open_bins(struct sketch *sketch);
/* A counter's samples do not overlap, and only the time that they cover was measured. */
void sketch_add_sample(struct sketch *sketch, struct stroke sample);
/* Moves all that was added into `bins`, and leaves the sketch empty. */
void sketch_take(struct sketch *sketch, struct bins *bins);
void sketch_free(struct sketch *sketch);

/* Adds a part to a sum. */
void bins_add(struct bins *sum, const struct bins *part);
/* The caller frees it. */
struct outline *bins_outline(const struct bins *bins);

/* These may overlap, and take constant time however long they are. */
static inline void sketch_add_area(struct sketch *sketch, struct stroke area)
{
	struct bins *bins = sketch->bins ? sketch->bins : sketch_open_bins(sketch);
	const int first = (int)area.from, last = (int)area.to;

	if (first >= last) {
		bins->areas[first] += area.value * (area.to - area.from);
		return;
	}
	bins->areas[first] += area.value * (first + 1 - area.from);
	bins->areas[last] += area.value * (area.to - last);
	bins->slopes[first + 1] += area.value;
	bins->slopes[last] -= area.value;
}

#endif
