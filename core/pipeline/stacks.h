/* The stacks of a source, by their numbers in its processes. */
#ifndef PIPELINE_STACKS_H
#define PIPELINE_STACKS_H

#include "capture/read/source.h"

struct stacks;

/* `own_code` may be NULL. It and `source` must outlive the stacks. */
struct stacks *stacks_new(struct source *source, const char *own_code);
/* Of a record that still has its stack's number. NULL if the capture lacks that stack. */
const struct gpuprof_stack *stacks_look_up(struct stacks *stacks,
					   const struct gpuprof_record *record);
/* Its values are every struct gpuprof_stack so far, by id. */
const struct map *stacks_frames(const struct stacks *stacks);
void stacks_free(struct stacks *stacks);

#endif
