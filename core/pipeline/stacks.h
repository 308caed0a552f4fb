/* The stacks of a source, by their numbers in its processes. */
#ifndef PIPELINE_STACKS_H
#define PIPELINE_STACKS_H

#include "capture/read/source.h"

struct stacks;

/* `own_code` may be NULL. It and `source` must outlive the stacks. */
struct stacks *stacks_new(struct source *source, const char *own_code);
/* Turns each record's stack number into its stack, or NULL if the capture lacks that. */
void stacks_look_up(struct stacks *stacks, struct gpuprof_record *const *records, size_t count);
/* Its values are every struct gpuprof_stack so far, by id. */
const struct map *stacks_frames(const struct stacks *stacks);
void stacks_free(struct stacks *stacks);

#endif
