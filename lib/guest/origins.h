/*
 * The calls that may have enqueued device work, by the runtime's own 32-bit id. For a runtime that
 * reports the work later, and with that id alone. A probe has one such table.
 */
#ifndef GUEST_ORIGINS_H
#define GUEST_ORIGINS_H

#include <stdbool.h>
#include <stdint.h>

struct origin {
	uint64_t correlation, range; /* the recorder's */
	const char *call;
	uint32_t id, stack;
	uint32_t place; /* origins_add sets it, for origins_expect */
	/* From origins_expect, for work that may have to be announced before it is reported: */
	uint32_t label, device;
	uint32_t pending; /* any number but 0, until the work is settled or taken */
	bool hidden; /* it was not recorded */
};

/* Returns false without memory. */
bool origins_start(void);
/* For a background thread, now and then. It spares a busy program's threads the page faults. */
void origins_make_room(void);
void origins_add(struct origin *origin);
/* False if there was no such call, or too many have come since. It leaves out the members
 * of origins_expect. */
bool origins_find(uint32_t id, struct origin *origin);

/* From the thread that added it. */
void origins_expect(const struct origin *origin);
void origins_settle(uint32_t id);
/* Gives each of the latest that is pending, once and oldest first. For one thread only. */
void origins_take_pending(void (*take)(const struct origin *origin));

#endif
