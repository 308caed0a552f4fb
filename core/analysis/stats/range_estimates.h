/*
 * Estimates the work of each marked range in the gaps that have no records. docs/budget.md gives
 * the method. The run's own totals do not depend on it.
 */
#ifndef ANALYSIS_STATS_RANGE_ESTIMATES_H
#define ANALYSIS_STATS_RANGE_ESTIMATES_H

#include "analysis/stats/estimates.h"
#include "analysis/stats/range_samples.h"

/* With that of its inner ranges. `unknown` if no stretch had such a range, or under --match. */
struct range_work {
	struct estimate of[WORK_KINDS];
};

/* An analysis that has it lists it first. */
extern const struct analyser range_estimator;

/* False if the run has no ranges or no such gaps, or if the analysis is without that analyser. */
bool ranges_are_estimated(const struct analysis *analysis);
/* NULL if no range of that name was open in a gap. "" stands for the work outside all ranges. */
const struct range_work *range_unseen_work(const struct analysis *analysis, const char *name);

#endif
