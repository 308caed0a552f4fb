/* Finishes the capture of a gpuprof that was killed, or that ran out of space. */
#ifndef CAPTURE_READ_SALVAGE_H
#define CAPTURE_READ_SALVAGE_H

/* Moves what is left in its spool into it, and removes the spool. Returns 0, or -1 after saying
 * why. */
int salvage(char *path);

#endif
