/* Which metrics a card samples, and under which names they are reported. */
#ifndef NVIDIA_COUNTERS_METRICS_H
#define NVIDIA_COUNTERS_METRICS_H

#include "profiler.h"

#define MAX_METRICS 64

struct metrics {
	const char *names[MAX_METRICS]; /* CUPTI's */
	struct shown {
		const char *name, *unit;
		bool per_second; /* CUPTI gives an amount for each sample */
	} shown[MAX_METRICS];
	size_t count;
	char *words; /* owns the user's names */
};

/* Adds those of the option `counters` to the chip's configuration. Free `words` either way. */
int metrics_choose(const struct gpuprof_host *host, const struct chip *chip,
		   struct metrics *metrics);
/* Prints the chip's metrics whose names match `glob`. */
int metrics_print(const struct gpuprof_host *host, const struct chip *chip, const char *glob);

#endif
