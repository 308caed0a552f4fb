/* Finds out what signals mean, by counting each while the host does known things to the card. */
#ifndef PCOUNTER_SWEEP_H
#define PCOUNTER_SWEEP_H

#include "unit.h"

#define SWEEP_READS 1000U
#define SWEEP_WRITES 200U

enum meaning {
	MEANING_NONE,
	MEANING_NO_DATA, /* its domain did not count */
	MEANING_NOISY, /* it counts while the card is left alone */
	MEANING_MMIO,
	MEANING_HOST_MEM,
};

struct discovery {
	enum meaning meaning;
	/* Of MMIO and HOST_MEM: what the stimulus added, and whether it nearly always added that.
	 */
	uint64_t count;
	bool steady;
};

/*
 * Sweeps the SLOTS signals from `first` in every domain of the unit, `repeats` times. BAR1 takes
 * part if it is mapped.
 */
int sweep_group(struct unit *unit, uint32_t first, uint32_t repeats,
		struct discovery found[MAX_DOMAINS][SIGNALS]);

#endif
