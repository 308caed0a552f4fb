/* The analysers that sum records up, each in the file of its name. */
#ifndef ANALYSIS_TABLES_TABLES_H
#define ANALYSIS_TABLES_TABLES_H

#include "analysis/analysis.h"

extern const struct analyser run_analyser, tally_analyser, rank_analyser, total_analyser,
	device_analyser, idle_analyser, counter_analyser, error_analyser, overhead_analyser,
	loss_analyser, event_analyser, property_analyser, unrecorded_analyser;

/* The tally's strata of estimates, all settled, for an analyser that comes after it. */
const struct map *tally_strata(const struct analysis *analysis);
/* Likewise, a device's work in the gaps that have no records. NULL if there are none. */
const struct estimate *tally_unseen_work(const struct analysis *analysis,
					 const struct gpuprof_device *device);

#endif
