/* The findings about ranks and collectives. */
#ifndef ANALYSIS_FINDINGS_JOB_H
#define ANALYSIS_FINDINGS_JOB_H

#include "analysis/analysis.h"

/* It comes after the analysers of collectives and of the main loop. */
extern const struct analyser job_analyser;

#endif
