/*
 * A card's utilisation, from the driver's own log of it. Each entry there is the mean since the one
 * before. The plain query gives such a mean too, some time later, and without its interval.
 */
#ifndef NVIDIA_TELEMETRY_UTILISATION_H
#define NVIDIA_TELEMETRY_UTILISATION_H

#include "nvml.h"

#include <gpuprof/recorder.h>

struct utilisation {
	const struct nvml *nvml;
	nvml_device handle;
	uint32_t log; /* NVML_LOG_GPU or NVML_LOG_MEMORY */
	uint32_t label, track;
	/* utilisation_start sets these. */
	uint64_t seen_us; /* the latest entry's time, by the wall clock */
	int64_t covered_until_ns;
	bool written;
};

/* False if the card has no such log. */
bool utilisation_start(struct utilisation *utilisation);
/* Writes the new entries. It takes over a millisecond. */
void utilisation_write(struct utilisation *utilisation, const struct gpuprof_recorder *recorder,
		       bool last);

#endif
