/* Turns a pass over the records into the parts of a job. */
#ifndef ANALYSIS_COLLECTIVES_GATHER_H
#define ANALYSIS_COLLECTIVES_GATHER_H

#include "analysis/collectives/part.h"
#include "pipeline/pipeline.h"

struct gatherer;

struct gatherer *gather_start(const struct pipeline *pipeline);
/* A gpuprof_batch_fn. It returns 0. */
int gather_feed(void *gatherer, const struct gpuprof_record *const *records, size_t count);
/* Adds the parts, sorted, and frees the gatherer. Their strings live as long as the pipeline. */
void gather_finish(struct gatherer *gatherer, part_vec *parts);

#endif
