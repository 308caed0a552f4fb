/* Each metric's extremes and mean over a stream, for the commands to print. */
#ifndef I915_OA_SUMMARY_H
#define I915_OA_SUMMARY_H

#include "decoder.h"

struct oa_figures {
	double min, max, weighted_sum, ns;
};

struct oa_summary {
	const struct oa_decoder *decoder;
	uint64_t intervals;
	int64_t start_ns, end_ns;
	struct oa_figures figures[OA_MAX_METRICS];
};

/* An oa_interval_fn. */
void oa_summary_add(void *summary, int64_t start_ns, int64_t end_ns, const double *values);
void oa_summary_print(const struct oa_summary *summary, const struct oa_setup *setup);

#endif
