/* Drops the older part of a capture that is being written, for keep_last. */
#ifndef CAPTURE_WRITE_TRIM_H
#define CAPTURE_WRITE_TRIM_H

#include "capture/write/writer.h"

#define TRIM_SUFFIX ".trimming"

/*
 * Copies the capture in `fd` to `to`, without its bounds blocks, the blocks that end before
 * `drop_ns`, and the processes that had ended well by then. Returns how many records it dropped.
 */
uint64_t trim_copy(int fd, int64_t drop_ns, struct writer *to);

#endif
