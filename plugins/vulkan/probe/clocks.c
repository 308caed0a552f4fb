/*
 * Puts a queue's timestamps on the host's clock. Calibration gives the offset where the device has
 * it. In any case a command lies between its submit and the moment when it was seen to have ended.
 */
#include "collect.h"

#define CALIBRATION_TRIES 3
#define GOOD_DEVIATION_NS 5000

void clocks_calibrate(struct device *device, int64_t age_ns)
{
	static const VkCalibratedTimestampInfoEXT clocks[] = {
		{VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT, NULL, VK_TIME_DOMAIN_DEVICE_EXT},
		{VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT, NULL,
		 VK_TIME_DOMAIN_CLOCK_MONOTONIC_EXT},
	};
	const int64_t now_ns = clock_ns();
	uint64_t least = UINT64_MAX;

	if (!device->traits.calibration || device->lost || now_ns - device->calibrated_ns < age_ns)
		return;
	device->calibrated_ns = now_ns;
	for (int i = 0; i < CALIBRATION_TRIES && least > GOOD_DEVIATION_NS; i++) {
		uint64_t times[LENGTH(clocks)], deviation = 0;

		if (device->next.GetCalibratedTimestampsEXT(device->handle, LENGTH(clocks), clocks,
							    times, &deviation) == VK_SUCCESS &&
		    deviation < least) {
			least = deviation;
			device->calibration =
				(struct clock_pair){(int64_t)times[0], (int64_t)times[1]};
		}
	}
}

/* The counter may have as few as 36 bits, and then wraps. */
static int64_t ns_between(const struct queue *queue, uint64_t from, uint64_t to)
{
	const struct traits *traits = &queue->device->traits;
	const uint32_t unused = 64 - MIN(traits->families[queue->family].timestampValidBits, 64);
	const int64_t ticks = (int64_t)((to - from) << unused) >> unused;
	const double ns = (double)ticks * (double)traits->properties.limits.timestampPeriod;

	return (int64_t)MAX(MIN(ns, 1e18), -1e18);
}

bool clocks_place(struct queue *queue, uint64_t start, uint64_t end, int64_t submit_ns,
		  int64_t now_ns, struct interval *interval)
{
	const struct clock_pair *calibration = &queue->device->calibration;
	const int64_t duration_ns = ns_between(queue, start, end);

	if (duration_ns < 0 || duration_ns > 2 * (now_ns - submit_ns) + NS_PER_MS)
		return false;
	if (calibration->ns != queue->calibration_ns || !queue->map.known) {
		queue->anchor = calibration->ns ? *calibration
						: (struct clock_pair){(int64_t)start, submit_ns};
		queue->calibration_ns = calibration->ns;
		clock_map_start(&queue->map, 0, 0, NULL, 0);
	}

	const int64_t rough_ns =
		queue->anchor.ns + ns_between(queue, (uint64_t)queue->anchor.ticks, start);
	const int64_t offset =
		clock_map_fit(&queue->map, submit_ns - rough_ns, now_ns - duration_ns - rough_ns);

	*interval = (struct interval){rough_ns + offset, duration_ns};
	queue->anchor = (struct clock_pair){(int64_t)start, rough_ns};
	/* A change of offset must not make commands overlap that did not. */
	if (ns_between(queue, queue->last_end, start) >= 0)
		interval->start_ns = MAX(interval->start_ns, queue->last_end_ns);
	queue->last_end = end;
	queue->last_end_ns = interval->start_ns + duration_ns;
	return true;
}
