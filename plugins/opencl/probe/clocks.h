/* Relates a command's timestamps to the host's clock. */
#ifndef PROBE_CLOCKS_H
#define PROBE_CLOCKS_H

#include "queues.h"

struct times {
	cl_ulong queued, submit, start, end;
};

/*
 * Returns what to add to `times`. If the runtime took them from two clocks, they are first put on
 * one. *now_ns is a recent reading of the host's clock, and may be refreshed.
 */
__attribute__((visibility("hidden"))) int64_t clocks_offset(const struct pending *command,
							    struct times *times, bool queued_known,
							    int64_t *now_ns);

#endif
