/*
 * Estimates the calls and commands that a budget left without any record, from the stretches that
 * were traced. docs/budget.md gives the method. All zeros is a new one.
 */
#ifndef ANALYSIS_STATS_EXTRAPOLATION_H
#define ANALYSIS_STATS_EXTRAPOLATION_H

#include "analysis/stats/estimates.h"

struct extrapolation {
	const struct gaps *gaps;
	struct map series;
	VEC(struct estimate) busy; /* by device id, after extrapolation_finish */
};

/* Takes a batch's calls. */
void extrapolation_feed(struct extrapolation *extrapolation,
			const struct gpuprof_record *const *records, size_t count);
/* And its commands. */
void extrapolation_follow(struct extrapolation *extrapolation, const struct activity *activity);
/* Adds to the strata, which are settled already. */
void extrapolation_finish(struct extrapolation *extrapolation, struct estimates *estimates);
void extrapolation_free(struct extrapolation *extrapolation);

#endif
