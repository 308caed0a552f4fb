/* The pauses that a capture has as facts, and not as records. All times are on its own clock. */
#ifndef CAPTURE_READ_PAUSES_H
#define CAPTURE_READ_PAUSES_H

#include "capture/read/source.h"

/* Fills in `pauses` from the capture's facts. */
void pauses_read(struct source_capture *capture);
/*
 * Adds to a set the pauses for which the process has written no gap: the one that it is in, and
 * those in its life that it has not noticed. A pause of its own ends with it. One of the run's may
 * outlast it, and has TIME_LIMIT if it has no end.
 */
void pauses_list_unwritten(const struct source_process *process, period_vec *pauses);
/* Says for how long recording was paused. */
void pauses_warn(struct source *source);

#endif
