/* Gives a plan's outputs one window after another. Functions return 0, or -1 after saying why. */
#ifndef REPORT_SERIES_H
#define REPORT_SERIES_H

#include "analysis/gap_debts.h"
#include "capture/read/windows.h"
#include "report/report.h"

#define SERIES_LEAST_PERIOD_NS (100 * NS_PER_MS)

/* Opens the sinks that stay open. Close it either way. */
int series_open(struct report_plan *plan, const struct gpuprof_series *series);
/* Analyses a window, whose source it takes, and writes each output. With `debts`, windows add up.
 */
int series_write(struct report_plan *plan, const struct window *window, struct gap_debts *debts,
		 int standard_fd);
void series_close(struct report_plan *plan);

#endif
