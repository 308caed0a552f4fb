/*
 * Follows which ranges of a process are open, and lists them in the capture now and then. A reader
 * of a late window can then skip all earlier blocks but the few that hold the edges of those.
 */
#ifndef CAPTURE_WRITE_OPEN_RANGES_H
#define CAPTURE_WRITE_OPEN_RANGES_H

#include "capture/write/writer.h"

/* An edge whose other edge has not been written. */
struct open_edge {
	uint64_t range;
	int64_t ns;
};

/* All zeros is a new one. */
struct open_ranges {
	VEC(struct open_edge) edges;
	int64_t last_ns; /* the latest end in the process's blocks */
	uint32_t blocks; /* since the last list */
	bool any, too_many;
};

void open_ranges_add(struct open_ranges *open, const struct gpuprof_record *records, size_t count);
/* Follows each block. If a list is due, writes it for the process that `origin` names. */
void open_ranges_tend(struct open_ranges *open, int64_t last_ns, struct writer *writer,
		      const struct block_header *origin);
void open_ranges_free(struct open_ranges *open);

#endif
