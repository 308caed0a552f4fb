/* When a recording without a program ends: with a process, after a time, or on a signal. */
#ifndef RUN_STOP_CONDITION_H
#define RUN_STOP_CONDITION_H

#include "host/memory.h"
#include "spool/layout.h"

#include <sys/types.h>

struct stop_condition {
	pid_t pid; /* 0 for none */
	int pidfd; /* -1 for none */
	int64_t deadline_ns;
	string_vec command; /* the watched process's arguments, or else our own name */
};

/* From here on, INT, TERM and HUP end the recording. Returns 0, or -1 after saying why. */
int stop_condition_begin(struct stop_condition *stop, pid_t pid);
/* From here on, those signals ring the session's bell too. */
void stop_condition_wake(struct session *session);
/* How long to sleep before asking again; 0 when it is over. */
int64_t stop_condition_left_ns(const struct stop_condition *stop);
/* Gives signals their first meanings back, but for `kept`. */
void stop_condition_end(struct stop_condition *stop, int kept);

#endif
