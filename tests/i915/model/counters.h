/* The OA counters of a GPU under the load that the file `load` scripts. */
#ifndef MODEL_COUNTERS_H
#define MODEL_COUNTERS_H

#include "model.h"

#define MAX_PHASES 256

enum {
	B0 = 45,
	C0 = B0 + 8,
	CLOCKS = C0 + 8,
	COUNTERS,
};

/* A line of the file. Shares are in percent. */
struct phase {
	double from_ns, busy, active, stall, occupancy, mhz;
};

struct counters {
	int64_t version, eus, threads, haswell_clock;
	struct config config;
	struct phase phases[MAX_PHASES];
	size_t phase_count;
	double at_ns, values[COUNTERS];
	uint64_t shown[COUNTERS];
};

/* They start so that each wraps `wrap_ns` later. */
void counters_start(struct counters *counters, const struct settings *gpu,
		    const struct config *config, double now_ns, double wrap_ns);
void counters_read_script(struct counters *counters);
void counters_advance(struct counters *counters, double to_ns);
/* Fills all of a report but its first two words. */
void counters_report(struct counters *counters, uint8_t report[256]);

#endif
