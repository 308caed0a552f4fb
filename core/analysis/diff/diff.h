/* Compares the commands of two runs, by name and category. */
#ifndef ANALYSIS_DIFF_DIFF_H
#define ANALYSIS_DIFF_DIFF_H

#include "analysis/diff/line_diff.h"

struct diff {
	const struct analysis *old, *new;
	double fail_above; /* a fraction; NAN for none */
	struct map changes;
	double totals_ns[2];
	uint64_t regressions;
	struct line_diff lines;
};

/* Reads both runs again, and adds the tables of the comparison to those of the new one. */
void diff_run(struct diff *diff, const struct analysis *old, struct analysis *new,
	      double fail_above);
/* The name of the largest regression, if there is one. */
const char *diff_worst(const struct diff *diff);
/* Does the gate fail? One that has nothing to compare must not stay open. */
bool diff_failed(const struct diff *diff);
void diff_free(struct diff *diff);

extern const struct table diff_tables[2];

#endif
