/* The tree of call stacks in the HTML page. All zeros is an empty one. */
#ifndef SINKS_HTML_STACKS_H
#define SINKS_HTML_STACKS_H

#include "../common/profile.h"
#include "source.h"

/* What the records of one stack add to the table `frames`. */
struct stack_use {
	const struct gpuprof_stack *stack;
	int64_t called_ns;
	bool launches;
};

/* A node of the profile. */
struct frame {
	const struct profile_node *node;
	double weight; /* with its callees' */
	int64_t values[MEASURES], called_ns; /* with those of callees that are left out */
	uint32_t number; /* on the page, from 1; if it is left out, its nearest caller's, or 0 */
	uint32_t place;
	uint32_t operator; /* from 1 */
};

struct stacks {
	VEC(struct stack_use) uses; /* by the stack's id */
	struct profile profile;
	VEC(struct frame) frames; /* by the node's id */
	VEC(struct frame *) kept;
	size_t left_out;
	struct map places, operators;
};

/* The first pass, the choice, and for the second pass the number of a record's frame, or 0. */
void stacks_survey(struct stacks *stacks, const struct gpuprof_record *record);
int stacks_choose(struct stacks *stacks, const struct gpuprof_report *run, uint32_t runs);
uint32_t stacks_number(struct stacks *stacks, const struct gpuprof_record *record);
void add_stacks(struct page *page, const struct stacks *stacks);
void stacks_free(struct stacks *stacks);

#endif
