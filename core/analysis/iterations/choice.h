/* Which of the loops in a row of commands is the program's step. */
#ifndef ANALYSIS_ITERATIONS_CHOICE_H
#define ANALYSIS_ITERATIONS_CHOICE_H

#include "analysis/iterations/anchors.h"

struct candidate {
	struct pattern pattern;
	size_t rounds, same, timely, hasty;
	size_t as_long; /* of a long pattern: the rounds with about its number of commands */
	size_t left_out; /* rounds of its anchor that are not in the loop */
	size_t example; /* the first step of a usual round */
	struct extent covered;
	double squares; /* of the timely rounds' relative deviations */
	double weight;
};

typedef VEC(struct candidate) candidate_vec;

/* NULL if there is none. */
const struct candidate *choice_heaviest(const candidate_vec *candidates);
/* There must be at least one. The result also has its inner loop. */
struct candidate choice_make(const struct step *steps, const candidate_vec *candidates);

#endif
