/* The pauses that a capture has as facts, and not as records. All times are on its own clock. */
#ifndef CAPTURE_READ_PAUSES_H
#define CAPTURE_READ_PAUSES_H

#include "capture/read/source.h"

/* Fills in `pauses` from the capture's facts. */
void pauses_read(struct source_capture *capture);
/*
 * Adds to a set the pauses for which the process has written no gap: those before its start, the
 * one that it is in, and those that it has not noticed. One without an end has TIME_LIMIT.
 */
void pauses_list_unwritten(const struct source_process *process, period_vec *pauses);
/* Says for how long recording was paused. */
void pauses_warn(struct source *source);

#endif
