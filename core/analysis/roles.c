/* Judges a label by the role that its backend gave it, or else by its category. */
#include "analysis/roles.h"

#include "analysis/legacy.h"
#include "guest/macros.h"

#include <string.h>

static const struct {
	const char *category;
	enum role role;
} categories[] = {
	{GPUPROF_CATEGORY_KERNEL, IS_KERNEL}, {GPUPROF_CATEGORY_H2D, IS_H2D},
	{GPUPROF_CATEGORY_D2H, IS_D2H},	      {GPUPROF_CATEGORY_D2D, IS_D2D},
	{GPUPROF_CATEGORY_HOST, IS_RANGE},    {GPUPROF_CATEGORY_THROTTLE, IS_THROTTLE},
	{GPUPROF_CATEGORY_API, IS_CALL},
};

enum role role_of(const struct gpuprof_label *label)
{
	const struct legacy_rule *rule = legacy_rule_for(label);
	const uint32_t stated = rule ? rule->role : label->role;

	/* On a device it is a kernel or a copy, and on a thread it only describes one. */
	if (stated && stated != GPUPROF_ROLE_COLLECTIVE)
		return stated == GPUPROF_ROLE_WAIT    ? IS_WAIT
		       : stated == GPUPROF_ROLE_BUILD ? IS_BUILD
						      : IS_CALL;
	for (size_t i = 0; i < LENGTH(categories); i++) {
		if (strcmp(categories[i].category, label->category) == 0)
			return categories[i].role;
	}
	return IS_OTHER;
}

bool role_is_collective(const struct gpuprof_label *label)
{
	const struct legacy_rule *rule = legacy_rule_for(label);

	return (rule ? rule->role : label->role) == GPUPROF_ROLE_COLLECTIVE;
}
