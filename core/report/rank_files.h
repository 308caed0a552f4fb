/* The ranks of a job share a command line, a folder and a terminal. These keep them apart. */
#ifndef REPORT_RANK_FILES_H
#define REPORT_RANK_FILES_H

#include "report/plan.h"

/* As capture_name, with the rank put in if several would have one name. Rank 0 tells the user. */
char *rank_capture_name(const char *pattern, const char *program);
/*
 * Does the same for the files of a plan that has not been checked; `names` owns their new paths.
 * In a job, drops the reports to a stream that no -f asked for. Returns 0, or -1 after saying why.
 */
int rank_outputs(struct report_plan *plan, const struct report_settings *settings,
		 string_vec *names);

#endif
