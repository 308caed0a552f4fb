/*
 * Debug labels as ranges. A command buffer's labels become ranges each time that it is submitted,
 * on the thread that does so. Those around all of a submit's commands last as long as its call.
 */
#ifndef PROBE_LABELS_H
#define PROBE_LABELS_H

#include "collect.h"

struct label_replay {
	struct queue *queue;
	size_t open; /* ranges on this thread. Ends are put off, so the queue may have fewer */
	size_t around_all; /* the fewest since the first command; SIZE_MAX before it */
};

#pragma GCC visibility push(hidden)

/* In this order. `execution` gets its commands' ranges, and may be NULL. */
struct label_replay labels_begin_submit(struct queue *queue);
void labels_replay(struct label_replay *replay, const struct recording *recording,
		   struct execution *execution);
void labels_before_call(struct label_replay *replay);
void labels_after_call(struct label_replay *replay);

void labels_free(struct queue *queue);

#pragma GCC visibility pop

#endif
