/* Finishes the capture of a gpuprof that was killed, or that ran out of space. */
#ifndef CAPTURE_READ_SALVAGE_H
#define CAPTURE_READ_SALVAGE_H

#include "capture/read/source.h"

/* Moves what is left in its spool into it, and removes the spool. Returns 0, or -1 after saying
 * why. */
int salvage(char *path);
/* Writes what a source of one capture took from the spool, its processes, and an end block. */
void salvage_append(const struct source *source, struct writer *writer);

#endif
