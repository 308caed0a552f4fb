/* Relates a command's timestamps to the host's clock. */
#ifndef PROBE_CLOCKS_H
#define PROBE_CLOCKS_H

#include "queues.h"

struct times {
	cl_ulong queued, submit, start, end;
};

__attribute__((visibility("hidden"))) int64_t
clocks_fit(const struct pending *command, struct times *times, bool queued_known, int64_t *now_ns);

/* Host minus device, in wrapping arithmetic: a device's clock can start anywhere. */
static inline int64_t clocks_gap(int64_t host_ns, cl_ulong device_time)
{
	return (int64_t)((uint64_t)host_ns - device_time);
}

/*
 * Returns what to add to `times`. If the runtime took them from two clocks, they are first put on
 * one. *now_ns is a recent reading of the host's clock, and may be refreshed.
 */
static inline int64_t clocks_offset(const struct pending *command, struct times *times,
				    bool queued_known, int64_t *now_ns)
{
	const struct device *device = command->device;
	const int64_t offset = device->clock.offset;

	/* Nearly always, the offset of the command before is within this one's bounds. */
	if (device->clock.known && !device->two_clocks && queued_known &&
	    offset >= clocks_gap(command->called_ns, times->queued) &&
	    offset <= clocks_gap(command->returned_ns, times->queued) &&
	    offset <= clocks_gap(*now_ns, times->end))
		return offset;
	return clocks_fit(command, times, queued_known, now_ns);
}

#endif
