/* Adds the `host` and `dual` spans of marked ranges to a source, and knows their scopes. */
#ifndef PIPELINE_RANGES_H
#define PIPELINE_RANGES_H

#include "capture/read/source.h"

struct ranges;

/*
 * Also readies the source for a merge. Of a capture that is still being written, ranges that ended
 * before `from_ns` may be left out, now and later. Returns NULL after saying why.
 */
struct ranges *ranges_derive(struct source *source, int64_t from_ns);
/* The scope of a record that has a range; NULL if the range's own records are lost. */
const struct gpuprof_scope *ranges_scope_of(struct ranges *ranges,
					    const struct gpuprof_record *record);
/* All of them, as struct gpuprof_scope by id. An outer scope comes before its inner ones. */
const struct map *ranges_scopes(const struct ranges *ranges);
void ranges_free(struct ranges *ranges);

#endif
