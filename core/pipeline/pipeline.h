/* read -> merge -> cut: a source's records, as the user selected them, any number of times. */
#ifndef PIPELINE_PIPELINE_H
#define PIPELINE_PIPELINE_H

#include "pipeline/ranges.h"

#include <gpuprof/sink.h>

struct cut {
	int64_t from_ns, to_ns; /* 0 and INT64_MAX for the whole run */
	const char *range, *match; /* NULL for all */
};

struct pipeline {
	struct source *source;
	struct ranges *ranges;
	struct cut cut;
	VEC(bool) scope_selected; /* by id */
	VEC(uint8_t) label_verdicts; /* by id */
};

/* Returns 0, or -1 after saying why. Close it either way. */
int pipeline_open(struct pipeline *pipeline, struct source *source, const struct cut *cut);
/* Like struct gpuprof_report's `records`. */
int pipeline_read(struct pipeline *pipeline, int64_t from_ns, int64_t to_ns, gpuprof_batch_fn each,
		  void *context);
/* How much of the run the cut by time leaves. */
int64_t pipeline_window_ns(const struct pipeline *pipeline);
void pipeline_close(struct pipeline *pipeline);

#endif
