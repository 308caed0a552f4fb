/* The metrics of a run, which one report after another adds to. */
#ifndef PROMETHEUS_METRICS_H
#define PROMETHEUS_METRICS_H

#include "series.h"

enum group_id {
	/* Counters: */
	RUN,
	KERNELS,
	TRANSFERS,
	CALLS,
	RANGES,
	ERRORS,
	DEVICES,
	LINES,
	/* Gauges, which each window sets anew: */
	WINDOW,
	LOAD,
	STEP,
	FINDINGS,
	SAMPLES,
	GROUPS,
};

struct metrics {
	struct series_set sets[GROUPS];
	size_t most_names; /* in a group */
	double window_ns; /* of the latest report */
	bool in_progress; /* something was at its end */
};

/* Returns 0 or -errno. */
int metrics_add(struct metrics *metrics, const struct gpuprof_report *report);
void metrics_print(struct buffer *out, const struct metrics *metrics, const char *common_labels);
/* Does any metric have a label of this name? */
bool metrics_have_label(const char *name);
void metrics_free(struct metrics *metrics);

#endif
