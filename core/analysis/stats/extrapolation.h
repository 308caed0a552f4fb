/*
 * Estimates the calls and commands that a budget left without any record, from the stretches that
 * were traced. docs/budget.md gives the method. All zeros is a new one.
 */
#ifndef ANALYSIS_STATS_EXTRAPOLATION_H
#define ANALYSIS_STATS_EXTRAPOLATION_H

#include "analysis/stats/estimates.h"

/* Of kernels' times between traced and untraced work, whose clocks and caches differ. */
#define SYSTEMATIC_ERROR 0.01

/* Of a rate in each stretch, with that stretch's weight. */
struct moments {
	struct amount sum;
	double by_square[2]; /* the rate and its square, by the weight's square */
};

struct weights {
	double sum, squares;
};

void moments_add(struct moments *moments, double rate, struct amount weight);
/* Of the sum. `weights` are those of all stretches, even where the rate was 0. */
double moments_variance(const struct moments *moments, struct weights weights);

/* NULL unless the span's backend leaves gaps without records. */
const struct sampling *extrapolation_sampling(const struct gaps *gaps,
					      const struct gpuprof_record *span);
/* The stretch that a command is of, or NULL. `sampling` may be NULL. */
const struct traced_stretch *extrapolation_stretch(const struct gaps *gaps,
						   const struct sampling *sampling,
						   const struct action *action);
/* How much of a period is in the gaps of a budget, and in no pause or other gap. */
int64_t budget_gap_ns(const struct process_gaps *process, const char *backend, struct period time);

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
/*
 * Adds to the strata, which are settled already, and never to one of a range. Where only one
 * range's records were read, `work` is that of its commands in the gaps, and the estimates are
 * scaled to that. Otherwise it is NULL. Returns false, and makes them unknown, if it cannot.
 */
bool extrapolation_finish(struct extrapolation *extrapolation, struct estimates *estimates,
			  const struct estimate *work);
void extrapolation_free(struct extrapolation *extrapolation);

#endif
