/* Adds up what one process does between its collectives. All zeros is an empty one. */
#ifndef ANALYSIS_COLLECTIVES_DOINGS_H
#define ANALYSIS_COLLECTIVES_DOINGS_H

#include "analysis/collectives/part.h"
#include "host/map.h"

/* Time counts once another collective follows it, so that the end of a run stays out. */
struct held_sum {
	int64_t ns, held_ns;
	uint64_t collectives; /* how many there had been when held_ns was added to */
};

static inline int64_t held_sum_read(const struct held_sum *sum, uint64_t collectives)
{
	return sum->ns + (sum->collectives < collectives ? sum->held_ns : 0);
}

static inline void held_sum_add(struct held_sum *sum, uint64_t collectives, int64_t ns)
{
	if (sum->collectives < collectives)
		*sum = (struct held_sum){sum->ns + sum->held_ns, 0, collectives};
	sum->held_ns += collectives ? ns : 0;
}

struct doings {
	uint64_t collectives;
	struct map sums; /* by kind, label and site; samples also by thread */
};

static inline struct gpuprof_location site_of(const struct gpuprof_stack *stack)
{
	return stack && stack->site ? *stack->site : (struct gpuprof_location){0};
}

void doings_add(struct doings *doings, enum doing_kind kind, const struct gpuprof_record *record,
		int64_t ns);
/* Gives the part the longest of each kind. */
void doings_list(const struct doings *doings, struct part *part);

#endif
