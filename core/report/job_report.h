/* What a report does for a job: it aligns hosts, and stores and uses the ranks' summaries. */
#ifndef REPORT_JOB_REPORT_H
#define REPORT_JOB_REPORT_H

#include "report/report.h"

/* Aligns the source's hosts as well as it can, and warns of how well that is. */
void job_align(struct source *source, const struct report_plan *plan, char *const *paths);

/* Returns whether the plan and the captures allow a report from summaries, and it is worth it. */
bool job_wants_summaries(const struct report_plan *plan, char *const *paths, size_t count);
/* Fills a new report. Returns 0, -1 after saying why, or 1 if it needs the events after all. */
int job_open_summaries(struct report *report);
/* The same report from the events, which is made when a sink first needs them. May be NULL. */
struct report *job_events(struct report *report);

/* Stores the summary of a capture that holds some of a job's ranks. `max_size` may be 0. */
void job_summarise(const struct report_plan *plan, char *path, uint64_t max_size);

#endif
