/*
 * Lets the pass over ranges start late. A list of open ranges (capture/write/open_ranges.h) stands
 * for all the blocks of its process that were written before it.
 */
#ifndef PIPELINE_RANGE_SKIP_H
#define PIPELINE_RANGE_SKIP_H

#include "capture/read/source.h"

/* All zeros skips nothing. */
struct range_skip {
	struct map processes; /* those that have a list, by id */
	bool any; /* list was chosen */
};

/* For each process, chooses the list that is `back` before its last one before `from_ns`. */
void range_skip_choose(struct range_skip *skip, struct source *source,
		       const struct source_capture *capture, int64_t from_ns, size_t back);
/* Is a list to stand for this block? */
bool range_skip_covers(const struct range_skip *skip, const struct source_block *block);
/* Of such a block: does it hold an edge of an open range? Is that range one? */
bool range_skip_needs_block(const struct range_skip *skip, const struct source_block *block);
bool range_skip_needs_range(const struct range_skip *skip, const struct source_block *block,
			    uint64_t range);
void range_skip_free(struct range_skip *skip);

#endif
