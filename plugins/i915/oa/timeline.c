/* Maps the timestamps of OA reports to host time. */
#include "timeline.h"

#include <math.h>

#define LATEST_NS (INT64_C(1) << 60)
/* Beyond these, one of the clocks has been stepped, as by a suspend. */
#define MOST_DRIFT 0.01
#define MOST_JITTER_NS 1e6
/* How far a report may seem to lie after the clock record that followed it. */
#define AHEAD_TICKS (UINT32_C(1) << 24)

void oa_timeline_init(struct oa_timeline *timeline, const struct oa_setup *setup)
{
	/* From DG2 on, the timestamps of reports count twice as fast as the engine's. */
	*timeline = (struct oa_timeline){
		.tick_ns = 1e9 / setup->oa_hz,
		.ticks_per_engine_tick = (setup->oa_hz + setup->engine_hz / 2) / setup->engine_hz,
	};
}

bool oa_timeline_advance(struct oa_timeline *timeline, const struct oa_clock *clock)
{
	if (clock->host_ns < timeline->latest.ns || clock->host_ns > LATEST_NS)
		return false;

	/* The host's clock tells how often the GPU's has wrapped. */
	const double passed_ns = (double)(clock->host_ns - timeline->latest.ns);
	const uint64_t expected =
		timeline->latest.ticks + (uint64_t)(passed_ns / timeline->tick_ns);
	const uint64_t shown = clock->engine_ticks * timeline->ticks_per_engine_tick;
	const int64_t error = (int32_t)(uint32_t)(shown - expected);

	timeline->latest = (struct oa_moment){clock->host_ns, expected + (uint64_t)error};
	if (!timeline->started ||
	    fabs((double)error * timeline->tick_ns) > MOST_DRIFT * passed_ns + MOST_JITTER_NS)
		timeline->first = timeline->latest;
	timeline->started = true;

	const int64_t ticks = (int64_t)(timeline->latest.ticks - timeline->first.ticks);

	if (ticks > 0)
		timeline->measured_tick_ns =
			(double)(timeline->latest.ns - timeline->first.ns) / (double)ticks;
	return true;
}

uint64_t oa_timeline_unwrap(const struct oa_timeline *timeline, uint32_t timestamp)
{
	const uint64_t limit = timeline->latest.ticks + AHEAD_TICKS;

	return limit - (uint32_t)(limit - timestamp);
}

int64_t oa_timeline_ns(const struct oa_timeline *timeline, uint64_t ticks)
{
	const int64_t since = (int64_t)(ticks - timeline->first.ticks);
	const int64_t until = (int64_t)(timeline->latest.ticks - ticks);

	if (since <= 0)
		return timeline->first.ns + (int64_t)((double)since * timeline->tick_ns);
	if (until <= 0)
		return timeline->latest.ns - (int64_t)((double)until * timeline->tick_ns);
	return timeline->first.ns + (int64_t)((double)since * timeline->measured_tick_ns);
}
