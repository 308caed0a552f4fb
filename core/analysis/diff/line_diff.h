/* Compares the lines of code of two runs. All zeros is an empty one. */
#ifndef ANALYSIS_DIFF_LINE_DIFF_H
#define ANALYSIS_DIFF_LINE_DIFF_H

#include "analysis/analysis.h"

struct line_diff {
	VEC(struct run_line) sides[2];
	VEC(struct line_change) changes;
	double scale;
};

/* Adds the table `diff_lines` to those of the new run, if both runs have lines. The old
 run's steps count `scale` times. */
void line_diff_run(struct line_diff *diff, const struct analysis *old, struct analysis *new,
		   double scale);
void line_diff_free(struct line_diff *diff);

extern const struct table line_diff_table;

#endif
