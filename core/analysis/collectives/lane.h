/* Follows the commands of one process on one device, and builds its part. */
#ifndef ANALYSIS_COLLECTIVES_LANE_H
#define ANALYSIS_COLLECTIVES_LANE_H

#include "analysis/collectives/doings.h"

/* What a record says of a collective. What it does not say is NULL or 0. */
struct description {
	const char *operation, *communicator, *algorithm;
	uint64_t ranks, sequence, bytes;
	bool numbered;
	uint64_t correlation;
};

/* Those on a process's threads, oldest first, until their commands have taken them. */
typedef VEC(struct description) description_vec;

struct running {
	struct description description;
	const struct gpuprof_stack *stack;
	uint16_t flags;
	int64_t start_ns, end_ns;
	int64_t own_from_ns; /* when the earlier collectives had ended */
	int64_t hidden_ns;
};

struct collective_lane {
	struct part part;
	description_vec *described;
	size_t most_visits, visits;
	struct map series; /* the index of each in the part, plus 1 */
	VEC(struct running) running;
	uint64_t collectives;
	int64_t compute_until_ns, collectives_until_ns;
	struct held_sum work, bare_compute;
};

/* How many collectives a rank of such a job lists. */
size_t lane_most_visits(uint64_t job_size);
void lane_add_collective(struct collective_lane *lane, const struct gpuprof_record *span,
			 const struct description *description);
void lane_add_work(struct collective_lane *lane, const struct gpuprof_record *span, bool computes);
/* For a collective that was enqueued, and whose command never came. */
void lane_note_entry(struct collective_lane *lane, const struct description *description);
void lane_finish(struct collective_lane *lane);
/* Frees all but the part. */
void lane_free(struct collective_lane *lane);

#endif
