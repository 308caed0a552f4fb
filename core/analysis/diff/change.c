/* The tests of significance that docs/diff.md lists. */
#include "analysis/diff/change.h"

/* Below this, a median differs between two runs of one program as often as not. */
#define LEAST_CHANGE_NS 1000
#define CLEAR_FACTOR 1.5

/* From 1. NAN if none was timed. */
static double ranked(const struct side *side, uint64_t rank)
{
	if (!side->timed)
		return NAN;
	if (rank <= 1 || rank >= side->represented)
		return (double)(rank <= 1 ? side->min_ns : side->max_ns);
	return (double)MIN(MAX(histogram_value(&side->histogram, rank), side->min_ns),
			   side->max_ns);
}

static double percentile(const struct side *side, uint64_t percent)
{
	return ranked(side, (side->represented * percent + 99) / 100);
}

/*
 * Half the interquartile range. A few samples show too little of their spread, so they are given
 * some: more for a transfer, whose time depends on whether its pages were touched before.
 */
static double spread_ns(const struct side *side, bool kernel)
{
	const double assumed = (kernel ? 0.2 : 1) * percentile(side, 50) / (double)side->timed;

	return MAX((percentile(side, 75) - percentile(side, 25)) / 2, assumed);
}

/* One kernel run on many sizes has a spread that hides any change, but its quartiles all move. */
static bool quartiles_moved(const struct side *faster, const struct side *slower)
{
	for (uint64_t percent = 25; percent < 100; percent += 25) {
		if (percentile(slower, percent) < CLEAR_FACTOR * percentile(faster, percent))
			return false;
	}
	return MIN(faster->timed, slower->timed) >= 20;
}

/* A busy machine stretches many launches, but the quickest still agree with each other. */
static bool floor_moved(const struct side *faster, const struct side *slower)
{
	const double ceiling_ns = ranked(faster, MAX(faster->represented / 10, 2));

	return MIN(faster->timed, slower->timed) >= 5 &&
	       ceiling_ns <= 1.1 * percentile(faster, 5) &&
	       percentile(slower, 5) >=
		       MAX(CLEAR_FACTOR * ceiling_ns, ceiling_ns + LEAST_CHANGE_NS);
}

static double mean_ns(const struct side *side)
{
	return side->total_ns / (double)side->count;
}

/*
 * The median misses a kernel whose time is in a few long launches, as a reduction's is. Unlike
 * stalls, those all grow alike, and the mean with them.
 */
static bool long_ones_moved(const struct side *faster, const struct side *slower)
{
	const double by_mean = mean_ns(slower) / mean_ns(faster);

	for (uint64_t percent = 90; percent <= 95; percent += 5) {
		if (fabs(percentile(slower, percent) / percentile(faster, percent) / by_mean - 1) >
		    0.1)
			return false;
	}
	return MIN(faster->timed, slower->timed) >= 20 && by_mean >= CLEAR_FACTOR &&
	       percentile(faster, 90) > 4 * percentile(faster, 50);
}

/* By what factor `slower` is slower, as far as noise does not explain it; otherwise 1. */
static double slowdown(const struct change *change, const struct side *faster,
		       const struct side *slower)
{
	const bool kernel = role_of(change->label) == IS_KERNEL;
	const double shift_ns = percentile(slower, 50) - percentile(faster, 50);
	const double by_median = percentile(slower, 50) / MAX(percentile(faster, 50), 1);
	const double by_floor = percentile(slower, 5) / MAX(percentile(faster, 5), 1);
	const bool beyond = shift_ns > MAX(change->spread_ns, LEAST_CHANGE_NS);

	if (beyond && shift_ns > 4 * change->spread_ns && MIN(faster->timed, slower->timed) >= 20)
		return by_median;
	if (!kernel)
		return beyond && percentile(slower, 5) > percentile(faster, 75) ? by_median : 1;

	const double least = floor_moved(faster, slower) ? by_floor : 1;

	if (beyond || (shift_ns > LEAST_CHANGE_NS && quartiles_moved(faster, slower)))
		return MAX(MIN(by_median, 2 * by_floor - 1), least);
	return least;
}

/* The same from the old run to the new. A change of under 2% is within the percentiles' error. */
static double factor_of(struct change *change)
{
	const struct side *old = &change->sides[OLD], *new = &change->sides[NEW];
	const bool kernel = role_of(change->label) == IS_KERNEL;

	change->spread_ns = spread_ns(old, kernel) + spread_ns(new, kernel);
	if (!old->timed || !new->timed)
		return 1;

	const double factor = slowdown(change, old, new) / slowdown(change, new, old);

	return fabs(factor - 1) < 0.02 ? 1 : factor;
}

double side_percentile(const struct side *side, uint64_t percent)
{
	return percentile(side, percent);
}

void change_measure(struct change *change)
{
	const struct side *old = &change->sides[OLD], *new = &change->sides[NEW];
	const bool by_mean = role_of(change->label) == IS_KERNEL &&
			     (long_ones_moved(old, new) || long_ones_moved(new, old));
	const double by_median = factor_of(change);

	change->factor = by_mean ? mean_ns(new) / mean_ns(old) : by_median;
	/* Otherwise totals go by the median, which a few stalled launches do not move. */
	change->typical_ns = by_mean ? mean_ns(old) : percentile(old->timed ? old : new, 50);
}
