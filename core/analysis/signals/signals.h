/* Values over time, as tables. */
#ifndef ANALYSIS_SIGNALS_SIGNALS_H
#define ANALYSIS_SIGNALS_SIGNALS_H

#include "analysis/analysis.h"

extern const struct analyser signal_analyser;

/* Does --signal name one? Returns 0, or -1 after saying why. */
int signals_check(const struct analysis *analysis);

#endif
