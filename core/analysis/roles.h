/* What a span means to the analysis, judged once for each label. */
#ifndef ANALYSIS_ROLES_H
#define ANALYSIS_ROLES_H

#include "host/memory.h"

#include <gpuprof/record.h>

enum role {
	ROLE_UNJUDGED,
	/* On a device: */
	IS_KERNEL,
	IS_H2D,
	IS_D2H,
	IS_D2D,
	IS_OTHER,
	IS_THROTTLE,
	/* On a thread: */
	IS_RANGE,
	IS_CALL,
	IS_WAIT, /* a call that does nothing but wait for the device */
	IS_BUILD,
};

enum role role_of(const struct gpuprof_label *label);
/* A collective's command is IS_KERNEL or a copy too, though it may spend its time waiting. */
bool role_is_collective(const struct gpuprof_label *label);

typedef VEC(uint8_t) role_vec; /* by label id */

/* role_of, for a pass over records: it judges each label once. */
static inline enum role role_cached(role_vec *known, const struct gpuprof_label *label)
{
	if (UNLIKELY(label->id >= known->count || !known->at[label->id]))
		*vec_slot(known, label->id) = (uint8_t)role_of(label);
	return known->at[label->id];
}

#endif
