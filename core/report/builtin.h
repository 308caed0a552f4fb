/* The core's own analysers. */
#ifndef REPORT_BUILTIN_H
#define REPORT_BUILTIN_H

#include "analysis/analysis.h"

/* Both end with NULL. The names include those of a diff's tables. */
extern const struct analyser *const builtin_analysers[];
const char *const *builtin_table_names(void);

#endif
