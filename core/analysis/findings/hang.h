/* The table `unfinished`, and the finding `hang`. */
#ifndef ANALYSIS_FINDINGS_HANG_H
#define ANALYSIS_FINDINGS_HANG_H

#include "analysis/analysis.h"

/* It comes after finding_analyser. */
extern const struct analyser hang_analyser;

#endif
