/* One name's commands in two runs, and whether their durations differ by more than noise. */
#ifndef ANALYSIS_DIFF_CHANGE_H
#define ANALYSIS_DIFF_CHANGE_H

#include "analysis/diff/gate.h"
#include "analysis/stats/histogram.h"

struct side {
	uint64_t count, timed;
	double count_error; /* the most that an estimated count may be off by */
	uint64_t represented; /* `timed`, with each of a budget's picks counted by its weight */
	double total_ns;
	uint64_t min_ns, max_ns;
	struct histogram histogram;
	uint64_t looped; /* how many started in the main loop, from first_ns to last_ns */
	int64_t first_ns, last_ns;
};

struct change {
	const struct gpuprof_label *label;
	struct side sides[2];
	double expected; /* the old count, with as many steps as the new run has */
	double spread_ns;
	/* Of a launch. The factor is 1 unless its duration changed significantly. */
	double typical_ns, factor;
	const char *reason; /* why it is no regression, though slower or added */
	bool significant, slower, regression;
};

/* NAN if none was timed. */
double side_percentile(const struct side *side, uint64_t percent);
/* Sets spread_ns, typical_ns and factor. */
void change_measure(struct change *change);

#endif
