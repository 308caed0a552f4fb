/* What the analysis knows of records that state nothing of themselves. */
#ifndef ANALYSIS_LEGACY_H
#define ANALYSIS_LEGACY_H

#include <gpuprof/record.h>

struct legacy_rule {
	const char *category, *name; /* the name is a glob */
	enum gpuprof_role role;
	const char *analyser; /* the plugin that such records need, or NULL */
};

/* For a label without a role. NULL if no rule matches. */
const struct legacy_rule *legacy_rule_for(const struct gpuprof_label *label);

#endif
