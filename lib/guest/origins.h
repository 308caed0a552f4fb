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
	bool hidden; /* it was made during a pause */
};

/* Returns false without memory. */
bool origins_start(void);
void origins_add(const struct origin *origin);
/* False if there was no such call, or too many have come since. */
bool origins_find(uint32_t id, struct origin *origin);

#endif
