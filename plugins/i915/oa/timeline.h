/* From the 32-bit timestamps of reports to host time, between the first and latest clock records.
 */
#ifndef I915_OA_TIMELINE_H
#define I915_OA_TIMELINE_H

#include "records.h"

struct oa_moment {
	int64_t ns;
	uint64_t ticks;
};

struct oa_timeline {
	double tick_ns; /* as the kernel states it */
	uint32_t ticks_per_engine_tick;
	bool started;
	struct oa_moment first, latest;
	double measured_tick_ns; /* between them */
};

void oa_timeline_init(struct oa_timeline *timeline, const struct oa_setup *setup);
/* False if no host could have read that time. */
bool oa_timeline_advance(struct oa_timeline *timeline, const struct oa_clock *clock);
/* The whole tick count of a report that was made before the latest clock record. */
uint64_t oa_timeline_unwrap(const struct oa_timeline *timeline, uint32_t timestamp);
int64_t oa_timeline_ns(const struct oa_timeline *timeline, uint64_t ticks);

#endif
