/* Each row of the tally over the ranks of a job. */
#ifndef ANALYSIS_RANKS_H
#define ANALYSIS_RANKS_H

#include "analysis/analysis.h"

extern const struct analyser rank_analyser;

#endif
