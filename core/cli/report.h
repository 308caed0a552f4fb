/* Capture to sinks, for `report` and `run`. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include "cli/cli.h"
#include "cli/output.h"
#include "pipeline/pipeline.h"

struct report_plan {
	struct cut cut;
	VEC(struct output) outputs;
	bool warned; /* the run's warnings have gone to the user, and not only into files */
};

/* Checks all that can be checked before there is a capture. Returns 0 or an exit status. */
int report_plan(struct report_plan *plan, const struct context *context, char *const *captures,
		size_t count);
/* Returns 0, or -1 after saying why. */
int report_write(struct report_plan *plan, char *const *captures, size_t count, int standard_fd);
void report_plan_free(struct report_plan *plan);

#endif
