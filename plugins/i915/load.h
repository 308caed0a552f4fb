/* Engine load and memory of one device, summed over the DRM clients that are shown to it. */
#ifndef I915_LOAD_H
#define I915_LOAD_H

#include "device.h"
#include "fdinfo.h"

struct load {
	const struct device *device;
	const struct gpuprof_recorder *recorder;
	VEC(struct client) clients;
	VEC(struct gauge) gauges;
	int64_t start_ns; /* since when every interval was measured */
	int64_t written_ns; /* the end of the last interval */
	bool measured; /* a client was there at both ends of this interval */
	bool used; /* set when a client has had work on an engine */
	bool untimed; /* the kernel gives no engine times */
};

/* Takes a client's state as of `read_ns`. It counts once in an interval, however often shown. */
void load_take(struct load *load, const struct fdinfo *info, int64_t read_ns);
/* Ends the interval, and writes it if it was measured and the device is `used`. */
void load_write(struct load *load, int64_t end_ns);
void load_free(struct load *load);

#endif
