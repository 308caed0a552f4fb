/* Writes what a decoder finds to the recorder. */
#ifndef I915_OA_PUBLISHER_H
#define I915_OA_PUBLISHER_H

#include "decoder.h"

struct oa_publisher {
	const struct gpuprof_recorder *recorder;
	const struct oa_decoder *decoder;
	struct series series[OA_MAX_METRICS];
	uint64_t lost[OA_LOSSES]; /* as far as written */
};

void oa_publisher_init(struct oa_publisher *publisher, const struct oa_decoder *decoder,
		       const struct gpuprof_recorder *recorder, uint32_t track);
/* An oa_interval_fn. */
void oa_publish_interval(void *publisher, int64_t start_ns, int64_t end_ns, const double *values);
void oa_publish_losses(struct oa_publisher *publisher);

#endif
