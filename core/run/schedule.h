/* --delay and --duration: when a run resumes and pauses recording of its own accord. */
#ifndef RUN_SCHEDULE_H
#define RUN_SCHEDULE_H

#include "config/config.h"
#include "run/session.h"

/* 0 for none. The duration counts from the end of the delay, or else from the first resume. */
struct schedule_times {
	int64_t delay_ns, duration_ns;
};

/* INT64_MAX for what is not to come. */
struct schedule {
	int64_t resume_ns, pause_ns;
	int64_t held_duration_ns; /* under --paused, until the first resume; else 0 */
};

/* From the section [core]. Returns 0, or -1 after saying why. */
int schedule_read(struct schedule_times *times, const struct section *core);
/* With a delay, the session is to be paused already. */
struct schedule schedule_start(struct schedule_times times, bool starts_paused);
/* Does what is due, and returns how long it is until the next. */
int64_t schedule_tend(struct schedule *schedule, const struct spool_folder *spool);

#endif
