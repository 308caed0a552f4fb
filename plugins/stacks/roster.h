/*
 * How the program's threads make themselves known to the sampler: a file of slots in the spool
 * directory, which both map. A thread fills a free slot, and the sampler empties it.
 */
#ifndef STACKS_ROSTER_H
#define STACKS_ROSTER_H

#include "python/layout.h"

#define ROSTER_DIRECTORY "GPUPROF_SPOOL" /* the variable that names it */
#define ROSTER_FILE "stacks-roster"
#define ROSTER_SLOTS 256

enum slot_state {
	SLOT_FREE,
	SLOT_CLAIMED,
	SLOT_FILLED,
};

/* Whether a stack has been taken outside gaps since the sampler's last look. */
enum stack_news {
	STACK_NONE,
	STACK_TAKEN,
	STACK_AWAITED, /* the sampler dozes, and whoever takes one wakes it */
};

struct roster_entry {
	int32_t pid, tid;
	uint64_t pthread;
	uint32_t tid_offset; /* where any pthread_t of the process leads to its tid */
	/* The process has `cookie` at that address until it ends or executes another program. */
	uint64_t cookie, cookie_address;
	uint64_t gaps_address; /* of an int32_t: how many of its probes are in a budget's gap */
	bool launches; /* it has made a call that takes a stack */
	bool autograd;
	struct python python;
	/* The Python frames that it had as it enrolled: how many, and the code of the innermost. */
	uint32_t frames;
	uint64_t innermost;
};

struct roster {
	_Atomic int32_t sampler; /* its pid */
	_Atomic uint32_t filled; /* counts up, so that the sampler need not search the slots */
	_Atomic uint32_t news; /* a futex, with an enum stack_news */
	_Atomic uint32_t gap_changes; /* counts the begins and ends of all processes' gaps */
	struct {
		_Atomic uint32_t state;
		struct roster_entry entry;
	} slots[ROSTER_SLOTS];
};

#endif
