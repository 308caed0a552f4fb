/* Resumes recording after --delay, and pauses it after --duration. */
#include "run/schedule.h"

#include "base/log.h"
#include "run/pause.h"

#include <unistd.h>

int schedule_read(struct schedule_times *times, const struct section *core)
{
	const struct value *duration = section_value(core, "duration");

	if (duration->text && !duration->number)
		return log_error("%s: a duration must be more than 0", duration->origin);
	*times = (struct schedule_times){MIN(section_value(core, "delay")->number, TIME_LIMIT),
					 MIN(duration->number, TIME_LIMIT)};
	return 0;
}

struct schedule schedule_start(struct schedule_times times, bool starts_paused)
{
	const int64_t from_ns = clock_ns() + times.delay_ns;

	if (starts_paused && !times.delay_ns)
		return (struct schedule){INT64_MAX, INT64_MAX, times.duration_ns};
	return (struct schedule){times.delay_ns ? from_ns : INT64_MAX,
				 times.duration_ns ? from_ns + times.duration_ns : INT64_MAX};
}

int64_t schedule_tend(struct schedule *schedule, const struct spool_folder *spool)
{
	const int64_t now_ns = clock_ns();

	if (schedule->held_duration_ns && !pause_lets_samplers_rest(spool->session)) {
		schedule->pause_ns = now_ns + schedule->held_duration_ns;
		schedule->held_duration_ns = 0;
	}
	if (now_ns >= schedule->resume_ns) {
		/* A late start takes nothing from the duration. */
		if (schedule->pause_ns != INT64_MAX)
			schedule->pause_ns += now_ns - schedule->resume_ns;
		schedule->resume_ns = INT64_MAX;
		pause_switch(spool->session, spool->path, SWITCH_RESUME);
	} else if (now_ns >= schedule->pause_ns) {
		schedule->pause_ns = INT64_MAX;
		pause_switch(spool->session, spool->path, SWITCH_PAUSE);
		if (isatty(STDERR_FILENO))
			log_note("the duration is over, and the program goes on unrecorded; "
				 "`gpuprof ctl %d dump CAPTURE` saves what there is",
				 getpid());
	}
	return MIN(schedule->resume_ns, schedule->pause_ns) - now_ns;
}
