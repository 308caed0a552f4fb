/* The ranks of a job share a command line, a folder and a terminal. These keep them apart. */
#ifndef REPORT_RANK_FILES_H
#define REPORT_RANK_FILES_H

#include "report/plan.h"

/* As capture_name, with the rank put in if several would have one name. Rank 0 tells the user. */
char *rank_capture_name(const char *pattern, const char *program);
/*
 * Expands the paths of a plan that has not been checked. For one rank of a job, also keeps its
 * files apart in that way, and drops the reports to a stream that no -f asked for.
 */
void rank_outputs(struct report_plan *plan, const struct report_settings *settings);

#endif
