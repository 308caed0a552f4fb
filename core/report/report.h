/* Capture to sinks, for `report` and `run`. */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include "analysis/analysis.h"
#include "cli/cli.h"
#include "report/output.h"

struct report_plan {
	struct cut cut;
	bool of_one_rank; /* `run` or `record`, which other ranks of a job may be doing too */
	VEC(struct output) outputs;
	string_vec paths; /* those of the outputs that were made for this rank */
	bool warned; /* the run's warnings have gone to the user, and not only into files */
};

struct report {
	struct gpuprof_report public;
	struct source *source;
	struct pipeline pipeline;
	struct analysis analysis;
	bool warnings_read; /* by the sink that is writing */
};

/* Checks all that can be checked before there is a capture. Returns 0 or an exit status. */
int report_plan(struct report_plan *plan, const struct context *context, char *const *captures,
		size_t count);
/* Returns 0, or -1 after saying why. */
int report_write(struct report_plan *plan, char *const *captures, size_t count, int standard_fd);
void report_plan_free(struct report_plan *plan);

/* The steps of report_write. They return as it does; close a report even if it fails to open. */
int report_open(struct report *report, const struct cut *cut, char *const *captures, size_t count);
int report_deliver(struct report *report, struct report_plan *plan, int standard_fd);
void report_close(struct report *report);

#endif
