/*
 * The counter unit, in quad mode: each domain counts four signals and its own clock, out of sight.
 * A swap ends the period, shows its counts and starts the next one.
 */
#ifndef PCOUNTER_UNIT_H
#define PCOUNTER_UNIT_H

#include "board.h"
#include "registers.h"

#define SETTINGS (4 + 2 * SLOTS)

struct unit {
	struct board *board;
	uint32_t domains; /* a bit for each one that we use */
	uint32_t saved[MAX_DOMAINS][SETTINGS];
	_Atomic bool left_trigger; /* our pulse may have stuck in PGRAPH_DEBUG_1 */
	_Atomic bool restoring;
};

/* What a domain counted. A figure of UINT32_MAX or more has saturated. */
struct reading {
	uint64_t cycles, counts[SLOTS];
	bool missed; /* no swap took place, or the domain has lost our settings */
	bool disturbed; /* something else swapped too, so the figures are of another period */
};

/* Locks the card and saves the domains' settings. It writes nothing. */
int unit_claim(struct unit *unit, struct board *board, uint32_t domains);
/* Write only between these two. The settings return at the close, or at a fatal signal. */
void unit_open(struct unit *unit);
void unit_close(struct unit *unit);

bool unit_uses(const struct unit *unit, uint32_t domain);
/* Before G84, a swap needs the graphics engine to be on. */
bool unit_can_swap(const struct unit *unit);

/* `count` is from 1 to SLOTS. The period under way is spoilt. */
void unit_program(struct unit *unit, uint32_t domain, const uint8_t *signals, uint32_t count);
/* Swaps every domain in use, and adds what it counted to its reading. */
int unit_swap(struct unit *unit, struct reading readings[MAX_DOMAINS]);

#endif
