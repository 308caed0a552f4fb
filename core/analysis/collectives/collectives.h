/* The table `collectives`, and what other analysers need to know of them. */
#ifndef ANALYSIS_COLLECTIVES_COLLECTIVES_H
#define ANALYSIS_COLLECTIVES_COLLECTIVES_H

#include "analysis/analysis.h"
#include "analysis/collectives/verdicts.h"

/* It comes before the analysers that call these functions. */
extern const struct analyser collective_analyser;

/* Parts that are added here before the analyser finishes count as if it had gathered them. */
part_vec *collectives_parts(const struct analysis *analysis);
const struct match *collectives_match(const struct analysis *analysis);
/* It has no text unless a collective hung. */
const struct verdict *collectives_hang(const struct analysis *analysis);
/* The time in which the device only waited for other ranks. Absent without matched collectives. */
struct gpuprof_cell collectives_waiting(const struct analysis *analysis, const char *host,
					const char *key);

#endif
