/* When a recording without a program ends: with a process, after a time, or on a signal. */
#ifndef RUN_STOP_CONDITION_H
#define RUN_STOP_CONDITION_H

#include "host/memory.h"
#include "spool/layout.h"

#include <sys/types.h>

struct vigil {
	pid_t pid; /* 0 for none */
	int pidfd; /* -1 for none */
	int64_t deadline_ns;
};

/* From here on, INT, TERM and HUP end the recording. Returns 0, or -1 after saying why. */
int vigil_begin(struct vigil *vigil, pid_t pid, struct session *session);
/* The watched process's arguments, or else our own name. */
void vigil_command(const struct vigil *vigil, string_vec *command);
/* How long to sleep before asking again; 0 when it is over. */
int64_t vigil_left_ns(const struct vigil *vigil);
/* Gives signals their first meanings back, but for `kept`. */
void vigil_end(struct vigil *vigil, int kept);

#endif
