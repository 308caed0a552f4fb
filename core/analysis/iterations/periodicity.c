/* Tests a row of commands for a period, with the signal library. */
#include "analysis/iterations/periodicity.h"

#include <gpuprof/signal.h>
#include <math.h>

#define MOST_BLOCKS 256

static int64_t region_ns(const struct step *steps, const struct region *region)
{
	return steps[region->end - 1].time_ns - steps[region->first].time_ns;
}

static void keep_longest(const struct step *steps, struct region region, struct region *regions,
			 size_t *kept)
{
	for (size_t i = 0; i < *kept; i++) {
		const struct region other = regions[i];

		if (region_ns(steps, &region) > region_ns(steps, &other)) {
			regions[i] = region;
			region = other;
		}
	}
	if (*kept < RHYTHM_REGIONS)
		regions[(*kept)++] = region;
}

/* The wavelet filter flattens the jitter in the rate, and leaves the steps between phases. */
size_t rhythm_regions(const struct step *steps, size_t count, struct region regions[RHYTHM_REGIONS])
{
	double paces[MOST_BLOCKS];
	size_t blocks = MOST_BLOCKS, kept = 0;

	while (blocks > 1 && blocks >= count)
		blocks /= 2;
	for (size_t i = 0; i < blocks; i++) {
		const size_t first = (count - 1) * i / blocks, end = (count - 1) * (i + 1) / blocks;

		paces[i] = log((double)MAX(steps[end].time_ns - steps[first].time_ns, 1) /
			       (double)MAX(end - first, 1));
	}
	if (gpuprof_signal_denoise(paces, blocks) < 0)
		return 0;
	for (size_t first = 0, i = 1; i <= blocks; i++) {
		if (i < blocks && fabs(paces[i] - paces[i - 1]) < M_LN2)
			continue;
		if (i - first >= 3 && i - first < blocks)
			keep_longest(steps,
				     (struct region){(count - 1) * first / blocks,
						     (count - 1) * i / blocks + 1},
				     regions, &kept);
		first = i;
	}
	return kept;
}

size_t rhythm_lag(const double *values, size_t count)
{
	double lags[RHYTHM_VALUES], best = 0, lowest = 1;

	if (count < 6 || gpuprof_signal_autocorrelate(values, count, lags) < 0)
		return 0;
	/* A peak counts only after a dip: a slow drift correlates at every short lag. */
	for (size_t lag = 1; lag <= count / 2; lag++) {
		const double height = lags[lag] * (double)count / (double)(count - lag);

		lowest = MIN(lowest, height);
		lags[lag] = height - lowest > 0.3 ? MIN(height, 1) : 0;
		best = MAX(best, lags[lag]);
	}
	for (size_t lag = 2; lag <= count / 2 && best >= 0.35; lag++) {
		if (lags[lag] >= 0.75 * best && (lag == count / 2 || lags[lag] >= lags[lag + 1]))
			return lag;
	}
	return 0;
}

/* The place of the longest of `lag` intervals, and by how much it leads the next longest. */
static size_t longest(const double *logs, size_t lag, double *lead)
{
	size_t top = 0;

	*lead = INFINITY;
	for (size_t i = 1; i < lag; i++) {
		*lead = logs[i] > logs[top] ? logs[i] - logs[top] : MIN(*lead, logs[top] - logs[i]);
		top = logs[i] > logs[top] ? i : top;
	}
	return top;
}

size_t rhythm_pauses(const double *logs, size_t count)
{
	const size_t lag = rhythm_lag(logs, count), cycles = lag ? count / lag : 0;
	size_t hits[RHYTHM_VALUES / 2] = {0}, place = 0;
	double leads[RHYTHM_VALUES / 2] = {0}, lead = 0;

	if (cycles < 3)
		return 0;
	for (size_t i = 0; i < cycles; i++) {
		const size_t top = longest(logs + i * lag, lag, &lead);

		hits[top]++;
		leads[top] += MIN(lead / M_LN2, 4);
		place = hits[top] > hits[place] ? top : place;
	}

	const double found = (double)hits[place], missed = (double)cycles - found;
	const double bits = (found - 1) * log2((double)lag) + leads[place] - 4 * missed;

	return found >= 2 * missed && leads[place] >= 0.3 * found && bits >= 15 ? lag : 0;
}

/* By Kendall's rank correlation with time, where values within 5% are ties. One jump in level
 * reaches only about 0.5. */
static bool has_trend(const double *values, size_t count)
{
	const double pairs = (double)count * ((double)count - 1) / 2;
	double agreement = 0, doublings = 0;

	for (size_t later = 1; later < count; later++) {
		for (size_t i = 0; i < later; i++) {
			agreement += (values[later] > 1.05 * values[i]) -
				     (values[i] > 1.05 * values[later]);
			doublings += values[later] > 2 * values[i] || values[i] > 2 * values[later];
		}
	}
	return fabs(agreement) >= 0.65 * pairs && doublings >= 0.1 * pairs &&
	       fabs(agreement) >= 4 * sqrt(pairs * (2 * (double)count + 5) / 9);
}

bool rhythm_drifts(const double *durations, size_t count)
{
	const size_t half = count / 2;

	return count >= 10 &&
	       (has_trend(durations, count) ||
		(has_trend(durations, half) && has_trend(durations + half, count - half)));
}
