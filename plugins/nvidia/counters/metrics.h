/* Which metrics a card samples, and under which names they are reported. */
#ifndef NVIDIA_COUNTERS_METRICS_H
#define NVIDIA_COUNTERS_METRICS_H

#include "profiler.h"

#define MAX_METRICS 64

/* How much `default` leaves out, to fit in one pass. */
enum thrift {
	THRIFT_NONE,
	THRIFT_NO_RARE_PIPES,
	THRIFT_TURING,
};

struct metrics {
	const char *names[MAX_METRICS]; /* CUPTI's */
	struct shown {
		const char *name;
		char unit[48];
		bool per_second; /* CUPTI gives an amount for each sample */
	} shown[MAX_METRICS];
	size_t count;
	char *words; /* owns the user's names */
	char note[384]; /* what `default` lacks here, and why; or empty */
	bool has_default;
	enum thrift thrift; /* set by the caller */
};

/* Does the option `counters` ask for any? */
bool metrics_wanted(const struct gpuprof_host *host);
/*
 * Adds those of the option `counters`, or else the default ones, to the chip's configuration.
 * Free `words` either way.
 */
int metrics_choose(const struct gpuprof_host *host, const struct chip *chip,
		   struct metrics *metrics);
/* Prints the chip's metrics whose names match `glob`. */
int metrics_print(const struct gpuprof_host *host, const struct chip *chip, const char *glob);

#endif
