/* `--every`: a process beside the packer that reports on one window after another. */
#ifndef REPORT_EVERY_H
#define REPORT_EVERY_H

#include "report/plan.h"
#include "run/recording.h"

struct every {
	int64_t period_ns; /* 0 if there are no windows */
	struct companion companion;
	struct report_plan *plan;
	int standard_fd;
	bool trimmed; /* by keep_last */
};

/* Reads the setting, and checks it against the others. Returns 0, or -1 after saying why. */
int every_plan(struct every *every, const struct report_plan *plan,
	       const struct report_settings *settings);
/* recording_run, with the windows if there are any. If one fails, so does the run. */
struct recording_result every_record(struct every *every, struct report_plan *plan,
				     struct recording_plan *recording);

#endif
