/* [core] dump_slow: a companion that saves the time around a step that was far too slow. */
#ifndef REPORT_SLOW_STEPS_H
#define REPORT_SLOW_STEPS_H

#include "config/config.h"
#include "run/companion.h"

struct slow_steps {
	struct companion companion;
	double factor; /* 0 if it is not wanted */
	int64_t kept_ns, most_dumps;
	const char *loop; /* as in a cut */
};

/* Reads the settings, and checks them. Returns 0, or -1 after saying why. */
int slow_steps_plan(struct slow_steps *slow, const struct section *core,
		    const struct section *pipeline);
/* Starts the process, if it is wanted. Returns as above. */
int slow_steps_start(struct slow_steps *slow, struct recording_plan *recording);
/* Waits for a dump that is being written. A failure has been said, and is none of the run's. */
void slow_steps_finish(struct slow_steps *slow);

#endif
