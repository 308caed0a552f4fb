/* Gathers a signal in bins, and draws its outline from them. */
#include "analysis/signals/outline.h"

#include <math.h>

#define MOST_STROKES (sizeof(struct bins) / sizeof(struct stroke))

/* Samples do not overlap, so this loop is short but for a few of them. */
static void add_sample(struct bins *bins, struct stroke sample)
{
	for (int bin = (int)sample.from; bin <= (int)sample.to; bin++) {
		const double share = MIN(sample.to, bin + 1) - MAX(sample.from, bin);

		bins->areas[bin] += sample.value * share;
		bins->covers[bin] += share;
	}
}

struct bins *sketch_open_bins(struct sketch *sketch)
{
	struct bins *bins = xcalloc(1, sizeof(*bins));

	sketch_take(sketch, bins);
	return sketch->bins = bins;
}

void sketch_add_sample(struct sketch *sketch, struct stroke sample)
{
	if (sketch->count == MOST_STROKES)
		sketch_open_bins(sketch);
	if (sketch->bins) {
		add_sample(sketch->bins, sample);
		return;
	}
	sketch->strokes = xrealloc(sketch->strokes, sketch->count + 1, sizeof(sample));
	sketch->strokes[sketch->count++] = sample;
}

void sketch_take(struct sketch *sketch, struct bins *bins)
{
	double slope = 0;

	*bins = sketch->bins ? *sketch->bins : (struct bins){0};
	for (size_t bin = 0; sketch->bins && bin < OUTLINE_BINS; bin++) {
		slope += bins->slopes[bin];
		bins->areas[bin] += slope;
	}
	for (size_t i = 0; i < sketch->count; i++)
		add_sample(bins, sketch->strokes[i]);
	sketch_free(sketch);
}

void sketch_free(struct sketch *sketch)
{
	free(sketch->bins);
	free(sketch->strokes);
	*sketch = (struct sketch){0};
}

void bins_add(struct bins *sum, const struct bins *part)
{
	for (size_t bin = 0; bin < OUTLINE_BINS; bin++) {
		sum->areas[bin] += part->areas[bin];
		sum->covers[bin] = MAX(sum->covers[bin], part->covers[bin]);
	}
}

struct outline *bins_outline(const struct bins *bins)
{
	struct outline *outline = xcalloc(1, sizeof(*outline));
	double floor = 0, area = 0, cover = 0;

	outline->peak = -INFINITY;
	for (size_t bin = 0; bin < OUTLINE_BINS; bin++) {
		if (bins->covers[bin] <= 0)
			continue;
		outline->peak = fmax(outline->peak, bins->areas[bin] / bins->covers[bin]);
		floor = fmin(floor, bins->areas[bin] / bins->covers[bin]);
		area += bins->areas[bin];
		cover += bins->covers[bin];
	}
	outline->mean = area / cover;
	for (size_t bin = 0; bin < OUTLINE_BINS; bin++) {
		const double share =
			(bins->areas[bin] / bins->covers[bin] - floor) / (outline->peak - floor);
		const int digit = share > 1e-9 ? (int)MAX(lround(9 * MIN(share, 1)), 1) : 0;

		outline->shape[bin] = (char)(bins->covers[bin] > 0 ? '0' + digit : ' ');
	}
	return outline;
}
