/*
 * A table from a runtime's handles to a word each. Reading takes no lock.
 *
 * Nothing is removed: when the runtime gives an address to a new object, its entry is replaced.
 * So the table grows only with the number of distinct addresses.
 */
#ifndef GUEST_HANDLES_H
#define GUEST_HANDLES_H

#include <stdint.h>

struct handle_table;

struct handles {
	struct handle_table *_Atomic table;
};

/* 0 if there is none. */
uintptr_t handles_get(const struct handles *handles, const void *handle);
/* Without memory, it has no effect. */
void handles_set(struct handles *handles, const void *handle, uintptr_t value);
/* Call it in a forked child. */
void handles_after_fork(void);

#endif
