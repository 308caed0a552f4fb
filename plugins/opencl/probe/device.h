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

#define KEY_SIZE 600

struct device {
	cl_device_id handle;
	cl_platform_id platform;
	struct identity identity;
	char key[KEY_SIZE];
	_Atomic enum strictness strictness;
	uint32_t id; /* the recorder's */
	int64_t event_ns; /* what the runtime spends on an event */
	bool chosen; /* by [opencl] platform and device */
	bool marks_buffers; /* a command buffer's event is only a marker after its commands */
	_Atomic bool warned;
	_Atomic bool two_clocks; /* it starts and ends commands on another than it queues them on */
	struct clock_map clock, second_clock;
};

#pragma GCC visibility push(hidden)

/* NULL if the handle is not a device. A sub-device made out of our sight counts as its parent. */
struct device *device_of(cl_device_id handle);
/* For the sub-devices that the runtime has just made, by the `length` words of `partition`. */
void device_divided(cl_device_id handle, const cl_ulong *partition, size_t length,
		    const cl_device_id *parts, cl_uint count);
/* device_key.c */
void device_make_key(struct device *device, const char *platform_name);

#pragma GCC visibility pop

/* Of timing one command, in ns. With `has_event`, the program pays for the event in any case. */
static inline int64_t device_timing_cost(const struct device *device, bool has_event)
{
	const int64_t reading_ns = 200;

	return reading_ns + (has_event ? 0 : device->event_ns);
}

/* Needs its handle and its id. */
void device_describe_properties(const struct device *device);

#endif
