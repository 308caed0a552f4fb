/* Turns the records of an OA stream, live or saved, into metrics over intervals of host time. */
#ifndef I915_OA_DECODER_H
#define I915_OA_DECODER_H

#include "metrics.h"
#include "timeline.h"

enum oa_loss {
	OA_LOSS_REPORT,
	OA_LOSS_BUFFER,
	OA_LOSSES,
};

/* `values` has one for each metric. */
typedef void (*oa_interval_fn)(void *context, int64_t start_ns, int64_t end_ns,
			       const double *values);

struct oa_decoder {
	const struct platform *platform;
	struct oa_metrics metrics;
	struct oa_timeline timeline;
	uint64_t period_ticks, longest_ticks;
	oa_interval_fn each;
	void *context;

	uint64_t reports, lost[OA_LOSSES]; /* both count reports */
	uint64_t unplaced; /* of the lost, those whose gap is yet to come */
	bool restarted; /* the counters of `base` are void */
	uint8_t base[OA_REPORT_SIZE];
	uint64_t base_ticks;
	int64_t base_ns;
};

/* The longest time in which no counter can wrap twice. */
int64_t oa_longest_gap_ns(const struct platform *platform, uint32_t eus);

int oa_decoder_init(struct oa_decoder *decoder, const struct oa_setup *setup, oa_interval_fn each,
		    void *context, struct fault *fault);
/* Decodes whole records, and sets `used` to their size. It stops before a malformed one. */
int oa_decoder_feed(struct oa_decoder *decoder, const void *bytes, size_t size, size_t *used,
		    struct fault *fault);

#endif
