/* The cut to some ranks, or to one process. */
#ifndef PIPELINE_MEMBERS_H
#define PIPELINE_MEMBERS_H

#include "capture/read/source.h"

struct member_cut {
	bool by_rank;
	int32_t first_rank, last_rank;
	int32_t pid; /* 0 for all */
};

/* All zeros keeps every record. */
struct members {
	struct member_cut cut;
	struct map threads; /* of the chosen processes, by capture and tid */
	VEC(bool) known_tracks; /* by id */
};

/*
 * Removes the blocks of the other processes from the source, but for those of samplers, which
 * watch the chosen ones too. Returns 0, or -1 after saying why.
 */
int members_choose(struct members *members, struct source *source, const struct member_cut *cut);
bool members_keep(struct members *members, const struct gpuprof_record *record);
void members_free(struct members *members);

static inline bool members_are_cut(const struct member_cut *cut)
{
	return cut->by_rank || cut->pid;
}

#endif
