/* Recognises a compiler's autotuning, which repeats as a program's own loop does. */
#ifndef ANALYSIS_ITERATIONS_TUNING_H
#define ANALYSIS_ITERATIONS_TUNING_H

#include "analysis/iterations/anchors.h"

struct tuning {
	uint64_t trials, commands;
	int64_t start_ns, total_ns; /* of the trials, with the builds between them */
	struct step example;
};

typedef VEC(struct step) step_vec;

/* Gives the steps that are not an autotuner's, if some are. The caller frees `rest`. */
struct tuning tuning_set_aside(const step_vec *steps, step_vec *rest);

#endif
