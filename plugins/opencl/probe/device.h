/* A device's identity in the capture, and how its clock maps to the host's. */
#ifndef PROBE_DEVICE_H
#define PROBE_DEVICE_H

#include "../inventory.h"
#include "guest/clock_map.h"

/* Whether a queue without profiling refuses to give times. */
enum strictness {
	UNTRIED,
	STRICT,
	LENIENT,
};

struct device {
	cl_device_id handle;
	struct identity identity;
	_Atomic enum strictness strictness;
	uint32_t id; /* the recorder's */
	int64_t event_ns; /* what the runtime spends on an event */
	bool chosen; /* by [opencl] platform and device */
	_Atomic bool warned;
	struct clock_map clock;
};

/* That of its root, for a sub-device. NULL if the handle is not a device. */
__attribute__((visibility("hidden"))) struct device *device_of(cl_device_id handle);

/* Of timing one command, in ns. With `has_event`, the program pays for the event in any case. */
static inline int64_t device_timing_cost(const struct device *device, bool has_event)
{
	const int64_t reading_ns = 200;

	return reading_ns + (has_event ? 0 : device->event_ns);
}

#endif
