/* Carries ranges from one window to the next, where commands may still need their names. */
#ifndef CAPTURE_READ_WINDOW_RANGES_H
#define CAPTURE_READ_WINDOW_RANGES_H

#include "capture/read/source.h"

/*
 * Writes the edges of the ranges in the window `fd` that are still open, and of the latest that
 * have ended, for those processes of `capture` that lived to `from_ns`.
 */
void window_ranges_carry(int fd, const struct source_capture *capture, int64_t from_ns,
			 struct writer *to);

#endif
