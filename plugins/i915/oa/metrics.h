/* What the difference of two OA reports means. */
#ifndef I915_OA_METRICS_H
#define I915_OA_METRICS_H

#include "../i915.h"
#include "../platform.h"
#include "records.h"

#define OA_MAX_METRICS 72

/* Where a counter is in a report. `high` is the offset of its fifth byte, or 0. */
struct oa_field {
	uint8_t low, high;
};

/* The sum of the terms, times `scale`, for each GPU clock or each ns. */
struct oa_metric {
	char name[NAME_SIZE];
	const char *unit;
	struct oa_field terms[4];
	uint32_t term_count;
	bool per_clock;
	double scale;
};

struct oa_metrics {
	struct oa_metric at[OA_MAX_METRICS];
	size_t count;
	struct oa_field clocks;
};

/* The metrics that the setup's registers give. */
int oa_metrics_derive(struct oa_metrics *metrics, const struct oa_setup *setup,
		      const struct platform *platform, struct fault *fault);
/* Adds the rate of each counter of a list such as "A9, misses=B3". */
int oa_metrics_add(struct oa_metrics *metrics, enum oa_layout layout, const char *list,
		   const char *origin, struct fault *fault);

/* A share is NAN if the GPU's clock stood still. */
void oa_metrics_evaluate(const struct oa_metrics *metrics, const uint8_t *before,
			 const uint8_t *after, double ns, double values[OA_MAX_METRICS]);

#endif
