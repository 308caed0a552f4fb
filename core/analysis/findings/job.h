/* The findings about ranks and collectives. */
#ifndef ANALYSIS_FINDINGS_JOB_H
#define ANALYSIS_FINDINGS_JOB_H

#include "analysis/analysis.h"

/* It comes after the analysers of collectives and of the main loop, and after the judge. */
extern const struct analyser job_analyser;

/* Is this row of the table `findings`, from one rank's summary, only a straggler's symptom? */
bool job_explains(const struct analysis *analysis, const struct gpuprof_cell *row);

#endif
