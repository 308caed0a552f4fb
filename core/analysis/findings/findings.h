/* The table `findings`: the core's own, and those that plugins add. */
#ifndef ANALYSIS_FINDINGS_FINDINGS_H
#define ANALYSIS_FINDINGS_FINDINGS_H

#include "analysis/analysis.h"

#include <gpuprof/analyser.h>

extern const struct analyser finding_analyser;

/* Puts it in its place by cost. Its strings must live as long as the analysis. */
void findings_add(const struct analysis *analysis, const struct gpuprof_finding *finding);

#endif
