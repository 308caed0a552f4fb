/* The parts of the search for loops that are signal processing. */
#ifndef ANALYSIS_ITERATIONS_PERIODICITY_H
#define ANALYSIS_ITERATIONS_PERIODICITY_H

#include "analysis/iterations/anchors.h"

#define RHYTHM_REGIONS 3
#define RHYTHM_VALUES 2048
#define TREND_VALUES 48

/* Steps from `first` up to `end`. */
struct region {
	size_t first, end;
};

/* The longest stretches in which commands come at a steady rate. Returns how many. */
size_t rhythm_regions(const struct step *steps, size_t count,
		      struct region regions[RHYTHM_REGIONS]);
/* The shortest lag, from 2, at which up to RHYTHM_VALUES values repeat; or 0. */
size_t rhythm_lag(const double *values, size_t count);
/* The same for the logarithms of intervals, if every so many of them is a pause beyond chance. */
size_t rhythm_pauses(const double *logs, size_t count);
/* Do up to TREND_VALUES durations grow or shrink, or do one and then the other? */
bool rhythm_drifts(const double *durations, size_t count);

#endif
