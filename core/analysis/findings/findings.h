/* The table `findings`: the core's own, and those that plugins add. */
#ifndef ANALYSIS_FINDINGS_FINDINGS_H
#define ANALYSIS_FINDINGS_FINDINGS_H

#include "analysis/findings/evidence.h"

#include <gpuprof/analyser.h>

/* It gathers the evidence, and has the table. judge_analyser applies the rules. */
extern const struct analyser finding_analyser;

const struct evidence *findings_evidence(const struct analysis *analysis);
/* Takes the text, and frees it with the analysis. */
const char *findings_keep(const struct analysis *analysis, char *text);

/* Puts it in its place by rank. Its strings must live as long as the analysis. */
void findings_add(const struct analysis *analysis, const struct gpuprof_finding *finding);
/* Replaces the advice of the findings of that id. */
void findings_advise(const struct analysis *analysis, const char *id, const char *advice);

#endif
