/*
 * Marks the commands of each step, where --loop names it, or where the program has a range with a
 * name such as "train_step". Each such name has a number, from 1.
 */
#ifndef ANALYSIS_ITERATIONS_MARKS_H
#define ANALYSIS_ITERATIONS_MARKS_H

#include "analysis/activity.h"
#include "analysis/iterations/anchors.h"
#include "pipeline/pipeline.h"

struct marks {
	const char *wanted; /* by --loop */
	bool ranges; /* the run has a range that may mark steps */
	bool matched;
	uint16_t count;
	VEC(uint8_t) by_label; /* its mark plus 1, once it has been judged */
	VEC(struct marked_ranges) processes; /* by id */
};

void marks_start(struct marks *marks, const struct pipeline *pipeline);
void marks_feed(struct marks *marks, const struct gpuprof_record *const *records, size_t count);
/* Sets the step's `mark` and `opens`. */
void marks_apply(struct marks *marks, const struct action *action, struct step *step);
void marks_free(struct marks *marks);

static inline bool marks_any(const struct marks *marks)
{
	return marks->ranges || marks->wanted;
}

#endif
