/* The i915 PMU, through perf_event_open: the whole device's engines, frequency and sleep. */
#ifndef I915_PMU_H
#define I915_PMU_H

#include "device.h"

#define PMU_MAX_EVENTS 48

struct pmu_event {
	char name[NAME_SIZE];
	const char *unit; /* NULL if it is not recorded itself */
	double scale; /* from counts per ns */
	int fd;
	struct series series;
	/* For a frequency: its GT's time awake, if known, and what is not yet in a sample. */
	const struct pmu_event *awake;
	uint64_t held, held_ns;
	bool slept;
};

/* What a read of the group gives. */
struct pmu_reading {
	uint64_t count, enabled_ns, values[PMU_MAX_EVENTS];
};

struct pmu {
	struct pmu_event events[PMU_MAX_EVENTS];
	size_t count; /* 0 while it is closed */
	struct pmu_reading last;
	int64_t last_ns;
};

/* An OA stream keeps the GPU awake, so RC6 says nothing of the program then. */
int pmu_open(struct pmu *pmu, const struct device *device, bool with_rc6, struct fault *fault);
/* Writes the interval since the last call, or since it was opened. */
int pmu_sample(struct pmu *pmu, const struct device *device,
	       const struct gpuprof_recorder *recorder, struct fault *fault);
void pmu_close(struct pmu *pmu);

#endif
