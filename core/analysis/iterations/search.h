/* Finds a run's loops as its records go by: the commands, their marks and the search together. */
#ifndef ANALYSIS_ITERATIONS_SEARCH_H
#define ANALYSIS_ITERATIONS_SEARCH_H

#include "analysis/iterations/loop_finder.h"
#include "analysis/iterations/marks.h"

struct loop_search {
	struct loops loops;
	struct marks marks;
	/* Labels by first use. Their own ids depend on what else was read, and hashes of them
	 * would. */
	VEC(uint32_t) numbers; /* by label id, from 1 */
	VEC(const struct gpuprof_label *) labels; /* by a step's `label` */
	uint64_t correlation; /* of the latest command */
	bool built; /* since then */
	bool by_rank; /* the loop must be the one that the captures' summaries would give */
	uint32_t lowest_rank; /* that has had a command */
};

void search_start(struct loop_search *search, const struct pipeline *pipeline);
/* After marks_feed and activity_feed have had the batch. */
void search_follow(struct loop_search *search, const struct activity *activity);
void search_free(struct loop_search *search);

/*
 * Narrows the pipeline's cut to the iterations that it names, which takes a pass.
 * Returns 0, or -1 after saying why.
 */
int iterations_cut(struct pipeline *pipeline);

#endif
