/* Phrases that the findings about a step share. */
#ifndef ANALYSIS_FINDINGS_WORDING_H
#define ANALYSIS_FINDINGS_WORDING_H

#include "analysis/findings/judge.h"
#include "analysis/step/host_profile.h"

/* " The host is computing there, in f (a.py:3).", or nothing without samples. */
const char *wording_activity(const struct judge *judge, const struct host_profile *profile);
/* Starts a finding whose line is the profile's, and whose example is its longest gap. */
struct gpuprof_finding wording_finding(const struct judge *judge, const char *id,
				       const struct host_profile *profile);

#endif
