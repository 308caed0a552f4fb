/* Compares the commands of two runs, by name and category. */
#ifndef ANALYSIS_DIFF_DIFF_H
#define ANALYSIS_DIFF_DIFF_H

#include "analysis/diff/gate.h"
#include "analysis/diff/line_diff.h"

struct diff {
	struct gate gate;
	struct course courses[2];
	struct map changes;
	double scale; /* the old run's loop counts this many times: 1 unless compared per step */
	double expected_ns; /* the old run's device time, so scaled */
	struct step_verdict step;
	uint64_t regressions; /* of rows */
	char *bad_ending; /* of the new run; NULL if it ended well */
	char *failure; /* why the gate fails; NULL if it passes, or there is none */
	struct line_diff lines;
};

/* Reads both runs again, and adds the tables of the comparison to those of the new one. */
void diff_run(struct diff *diff, const struct analysis *old, struct analysis *new,
	      const struct gate *gate);
void diff_free(struct diff *diff);

extern const struct table diff_tables[2];

#endif
