/* From captures to sinks: runs the analysis, and hands its tables and records to each output. */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include "report/analyser_host.h"
#include "report/plan.h"
#include "summary/summary.h"

struct report {
	struct gpuprof_report public;
	struct source *source;
	struct pipeline pipeline;
	struct analysis analysis;
	struct analyser_host added;
	bool warnings_read; /* by the sink that is writing */
	const struct report_plan *plan;
	char *const *paths;
	struct summaries summaries;
	/* Set for its sinks. Its analysers get no records: each rank's have seen them. */
	bool defers_to_events;
	struct report *events; /* once a sink has needed them */
	bool events_failed;
};

/* Returns 0, or -1 after saying why. */
int report_write(struct report_plan *plan, char *const *captures, size_t count, int standard_fd);

/* The steps of report_write. They return as it does; close a report even if it fails to open. */
int report_open(struct report *report, const struct report_plan *plan, char *const *captures,
		size_t count);
int report_deliver(struct report *report, struct report_plan *plan, int standard_fd);
void report_close(struct report *report);

/* For job_report.c. These read the events, whatever summaries there are. */
int report_open_events(struct report *report, const struct report_plan *plan, char *const *captures,
		       size_t count);
struct source *report_open_source(const struct report_plan *plan, char *const *paths, size_t count);
/* Makes a report of a source, which it then owns. `cut` takes the place of the plan's. */
int report_analyse(struct report *report, const struct report_plan *plan, struct source *source,
		   const struct cut *cut);

#endif
