/*
 * A file in the spool that the run's packer keeps locked, and in which it notes how far the capture
 * has got. By it a copy of a capture is told from the one that the spool continues.
 */
#ifndef SPOOL_CHECKPOINT_H
#define SPOOL_CHECKPOINT_H

#include <stdbool.h>
#include <stdint.h>

/* Later is more trims, or as many and a greater size. */
struct checkpoint_entry {
	uint64_t trims, size;
};

/* Returns a descriptor, or -1, which the others accept. No child may inherit it. */
int checkpoint_open(const char *folder);
void checkpoint_note(int fd, struct checkpoint_entry entry);
bool checkpoint_was_removed(int fd);

/* Is the run's gpuprof still there? */
bool checkpoint_is_held(const char *folder);
/* Zeros if there is none. */
struct checkpoint_entry checkpoint_read(const char *folder);

#endif
