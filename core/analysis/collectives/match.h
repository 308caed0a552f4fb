/* A job's collectives, matched across ranks: who waited, and for whom. */
#ifndef ANALYSIS_COLLECTIVES_MATCH_H
#define ANALYSIS_COLLECTIVES_MATCH_H

#include "analysis/collectives/groups.h"

/* A rank came to a collective later than the median of its members. */
struct lateness {
	const struct visit *visit;
	const struct group *group;
	int64_t ns;
};

/* One part's sums over all its groups. */
struct standing {
	const struct part *part;
	bool matched;
	int64_t late_ns, wait_ns;
	int64_t exposed_wait_ns, exposed_transfer_ns;
	int64_t exposed_unsplit_ns; /* of the groups that are not whole */
	VEC(struct lateness) late; /* by start */
};

struct match {
	const part_vec *parts;
	struct map groups;
	VEC(struct standing) standings; /* beside the parts */
};

/* `parts` must outlive it. */
void match_parts(struct match *match, const part_vec *parts);
void match_free(struct match *match);

/* Otherwise, what seems to be moving data may be waiting for a rank that is not there. */
static inline bool group_is_whole(const struct group *group)
{
	return group->matched && group->seats.count >= group->ranks;
}

/* How many collectives each matched one stands for. */
static inline double group_weight(const struct group *group)
{
	return (double)group->count / (double)group->matched;
}

#endif
