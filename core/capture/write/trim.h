/* Drops the older part of a capture that is being written, for keep_last. */
#ifndef CAPTURE_WRITE_TRIM_H
#define CAPTURE_WRITE_TRIM_H

#include "capture/write/writer.h"

#define TRIM_SUFFIX ".trimming"

/* A command can run well after its range has ended, and needs the range's name. */
static inline int64_t trim_drop_time(int64_t from_ns, int64_t kept_ns)
{
	return from_ns - kept_ns / 8;
}

/*
 * Copies the first `size` bytes of the capture in `fd` to `to`, without its bounds blocks, the
 * blocks that end before `drop_ns`, and the processes that had ended well by then. Returns how many
 * records it dropped.
 */
uint64_t trim_copy(int fd, uint64_t size, int64_t drop_ns, struct writer *to);
/* The bytes that such a copy would leave out. */
uint64_t trim_gain(int fd, uint64_t size, int64_t drop_ns);

#endif
