/* The k-way merge of a source's blocks: of all threads, processes and captures. */
#ifndef PIPELINE_MERGE_H
#define PIPELINE_MERGE_H

#include "capture/read/source.h"

#define MERGE_BATCH 256

/* A stage may change the records and the array. Anything but 0 ends the pass. */
typedef int (*stage_fn)(void *context, struct gpuprof_record **records, size_t count);

/*
 * Passes on, by start, every record that touches [from_ns, to_ns) and some that do not.
 * A block is open only while the merge is inside its time. Unless `rank` is -1, the blocks of
 * other ranks are left out.
 */
int merge_read(struct source *source, int64_t from_ns, int64_t to_ns, int32_t rank, stage_fn next,
	       void *context);

#endif
