/* The tables that name lines of code: `code`, `blame`, `workers` and `frames`. */
#ifndef ANALYSIS_CODE_CODE_H
#define ANALYSIS_CODE_CODE_H

#include "analysis/analysis.h"

extern const struct analyser code_analyser;

#endif
