/*
 * The mean of each GPUPROF_JOINED counter while the commands of a label ran. Only samples that lie
 * wholly inside a command count, so its neighbours and the idle time around it do not dilute it.
 * Commands too short for that get the samples inside a streak: several of them, back to back.
 */
#ifndef ANALYSIS_STATS_KERNEL_COUNTERS_H
#define ANALYSIS_STATS_KERNEL_COUNTERS_H

#include "analysis/stored.h"
#include "host/map.h"

#include <gpuprof/sink.h>

/* All zeros is an empty one. */
struct joined {
	VEC(struct joined_device) devices; /* by id */
	VEC(uint32_t) column_numbers; /* by the counter's label id; from 1 */
	VEC(struct gpuprof_column) columns;
	struct map means;
	int64_t until_ns; /* the latest end of a command that it has taken */
};

/* Records must come by start. */
void joined_feed(struct joined *joined, const struct gpuprof_record *const *records, size_t count);
/* NAN if no sample fell inside. */
double joined_mean(const struct joined *joined, const struct gpuprof_label *label, size_t column);
/* The means of one label. Loading adds to them. */
void joined_store(const struct joined *joined, const struct gpuprof_label *label, byte_vec *out);
void joined_load(struct joined *joined, const struct gpuprof_label *label, struct stored *in);
void joined_free(struct joined *joined);

#endif
