/* The series of all ranks that are of one operation and communicator, and walks over their visits.
 */
#ifndef ANALYSIS_COLLECTIVES_GROUPS_H
#define ANALYSIS_COLLECTIVES_GROUPS_H

#include "analysis/collectives/operations.h"
#include "analysis/collectives/part.h"
#include "host/map.h"

struct seat {
	const struct part *part;
	const struct series *series;
	const struct visit *visit; /* where the walk is */
	/* Set by match.c, for the whole series: */
	int64_t transfer_ns, exposed_transfer_ns, late_ns;
};

struct group {
	const char *operation, *communicator;
	enum meeting meeting;
	VEC(struct seat) seats;
	uint64_t ranks; /* 0 if it is not known */
	uint64_t count; /* the most that a member has */
	bool one_clock, shares_devices;
	/* Set by match.c. Without any matched collective, time is not split. */
	uint64_t matched;
};

/* Its values are the groups, in the order of their first parts. */
struct map groups_of(const part_vec *parts);
void groups_free(struct map *groups);

/* Could its collectives be told apart on every rank? If so, it is rewound for group_next. */
bool group_begin(struct group *group);
/* Points each seat at its visit to the next collective that all have listed. */
bool group_next(struct group *group);

static inline int64_t visit_end_ns(const struct visit *visit)
{
	return visit->start_ns + visit->duration_ns;
}

#endif
