/* Tells throttling that is a fault from that which is a card's ordinary way to run at full load. */
#ifndef ANALYSIS_FINDINGS_THROTTLING_H
#define ANALYSIS_FINDINGS_THROTTLING_H

#include "analysis/findings/evidence.h"

bool throttling_is_ordinary(const struct analysis *analysis, const struct device_evidence *device);

#endif
