/*
 * Cuts a capture that is being written into windows. Each is a small capture of its own, in a
 * temporary file, which any report can read between `from_ns` and `to_ns`.
 *
 * windows_next hands out every record exactly once: in the window in which it ends or, if it is
 * reported later than that, in the next. Earlier windows that it touches get it too, but marked
 * GPUPROF_CONTINUES.
 */
#ifndef CAPTURE_READ_WINDOWS_H
#define CAPTURE_READ_WINDOWS_H

#include "capture/read/follower.h"
#include "capture/read/late_work.h"
#include "guest/clock.h"

/* A window that ends this long ago has nearly all its commands, which probes report late. */
#define WINDOW_DELAY_NS (250 * NS_PER_MS)

struct windows {
	struct follower follower;
	int64_t from_ns; /* where the next starts, on the capture's clock; 0 for the first */
	struct map progress; /* of each block; see windows.c */
	struct late_work late;
	int previous_fd; /* of the latest window, for its ranges; or -1 */
};

struct window {
	struct source *source; /* the caller's to close, before the windows are freed */
	int64_t from_ns, to_ns; /* from the start of the run; the last window ends at INT64_MAX */
	bool paused; /* the run, at present */
};

/* `trimmed` says that the run has keep_last. */
void windows_start(struct windows *windows, const char *path, bool trimmed);
/*
 * The window from the end of the previous one to `until_ns`, a time of clock_ns(). INT64_MAX takes
 * all the rest, as does any time once the capture is finished. Returns 0, or -1 after saying why.
 */
int windows_next(struct windows *windows, int64_t until_ns, struct window *window);
/*
 * The latest `length_ns` up to `until_ns`, or to the end of a finished capture, as a plain cut has
 * it. Such windows may overlap. Use either this or windows_next.
 */
int windows_latest(struct windows *windows, int64_t until_ns, int64_t length_ns,
		   struct window *window);
void windows_free(struct windows *windows);

#endif
