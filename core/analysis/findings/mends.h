/* What each finding's advice would do to the graph of a step. Each is a struct mend's `change`. */
#ifndef ANALYSIS_FINDINGS_MENDS_H
#define ANALYSIS_FINDINGS_MENDS_H

#include "analysis/step/graph.h"

typedef void mend_fn(const struct node *node, struct timing *timing, const void *graph);

mend_fn mend_input, mend_waits, mend_hidden_waits, mend_launches, mend_tiny_kernels,
	mend_small_transfers, mend_pageable_copies, mend_no_overlap, mend_builds;

/* Does the call wait though the program asked for something else, such as one number? */
bool is_hidden_wait(const struct node *call);

#endif
