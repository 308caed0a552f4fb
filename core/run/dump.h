/* Saves what a running recording holds as a finished capture of its own. */
#ifndef RUN_DUMP_H
#define RUN_DUMP_H

#include "spool/layout.h"

struct dump {
	char *capture; /* the run's own */
	const struct session *session;
	char *path; /* to write */
	int64_t from_ns; /* on the monotonic clock; 0 for all that is held */
	const char *cause; /* why it was made, for a warning in it; may be NULL */
	int64_t cause_ns; /* when that began */
};

/* It changes nothing of the run. Returns 0, or -1 after saying why. */
int dump_write(const struct dump *dump);

#endif
