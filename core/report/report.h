/* From captures to sinks: runs the analysis, and hands its tables and records to each output. */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include "report/analyser_host.h"
#include "report/plan.h"

struct report {
	struct gpuprof_report public;
	struct source *source;
	struct pipeline pipeline;
	struct analysis analysis;
	struct analyser_host added;
	bool warnings_read; /* by the sink that is writing */
};

/* Returns 0, or -1 after saying why. */
int report_write(struct report_plan *plan, char *const *captures, size_t count, int standard_fd);

/* The steps of report_write. They return as it does; close a report even if it fails to open. */
int report_open(struct report *report, const struct report_plan *plan, char *const *captures,
		size_t count);
int report_deliver(struct report *report, struct report_plan *plan, int standard_fd);
void report_close(struct report *report);

#endif
