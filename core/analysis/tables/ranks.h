/* Each row of the tally over the ranks of a job. */
#ifndef ANALYSIS_TABLES_RANKS_H
#define ANALYSIS_TABLES_RANKS_H

#include "analysis/analysis.h"

extern const struct analyser rank_analyser;

#endif
