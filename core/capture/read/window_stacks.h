/* The stacks of a window. A long run has ever more, of which a window needs few. */
#ifndef CAPTURE_READ_WINDOW_STACKS_H
#define CAPTURE_READ_WINDOW_STACKS_H

#include "capture/read/source.h"
#include "capture/write/writer.h"

/* Adds to the window in `fd`, which `to` writes, those of the run's stacks that its records have.
 */
void window_stacks_copy(int fd, struct source *run, struct writer *to);

#endif
