/*
 * Makes `host` and `dual` spans of the begin and end records of marked ranges.
 *
 * Both must take their place in the merge at their start, long before their end is read, so this
 * takes a pass of its own. The result is a few blocks: the spans, each range's scope, and the
 * scopes' names. A capture that has them stored needs no such pass, whatever the window.
 */
#ifndef PIPELINE_RANGE_INDEX_H
#define PIPELINE_RANGE_INDEX_H

#include "capture/read/source.h"

/* Are the capture's range_blocks all there? */
bool range_index_is_whole(struct source *source, struct source_capture *capture);
/*
 * Makes them anew, in the scratch file, before source_sort. It may leave out the ranges that were
 * over by `from_ns`, with all their work. Returns 0, or -1 after saying why.
 */
int range_index_make(struct source *source, struct source_capture *capture, int64_t from_ns);
/* Appends them to a finished capture that is worth it, if they can be written and fit `max_size`.
 */
void range_index_save(char *path, uint64_t max_size);

#endif
