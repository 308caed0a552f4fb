/*
 * The rules for captures and plugins from before ABI 1.2, which have no roles and name no analyser.
 * This is the one place in the core that knows vendors' names. Add nothing to it.
 */
#include "analysis/legacy.h"

#include "guest/macros.h"

#include <fnmatch.h>
#include <string.h>

/* The first match counts. */
static const struct legacy_rule rules[] = {
	{GPUPROF_CATEGORY_API, "*Finish", GPUPROF_ROLE_WAIT},
	{GPUPROF_CATEGORY_API, "*WaitForEvents", GPUPROF_ROLE_WAIT},
	{GPUPROF_CATEGORY_API, "*Synchronize*", GPUPROF_ROLE_WAIT},
	{GPUPROF_CATEGORY_API, "*BuildProgram", GPUPROF_ROLE_BUILD},
	{GPUPROF_CATEGORY_API, "*CompileProgram", GPUPROF_ROLE_BUILD},
	{GPUPROF_CATEGORY_API, "*LinkProgram", GPUPROF_ROLE_BUILD},
	{GPUPROF_CATEGORY_API, "*ModuleLoad*", GPUPROF_ROLE_BUILD},
	{GPUPROF_CATEGORY_API, "*LibraryLoad*", GPUPROF_ROLE_BUILD},
	{GPUPROF_CATEGORY_API, "*LinkAdd*", GPUPROF_ROLE_BUILD},
	{GPUPROF_CATEGORY_API, "*LinkComplete", GPUPROF_ROLE_BUILD},
	{GPUPROF_CATEGORY_KERNEL, "nccl*Kernel_*", GPUPROF_ROLE_COLLECTIVE},
	{"driver", "*", GPUPROF_ROLE_CALL, "nvidia"},
	{"message", "*", GPUPROF_ROLE_UNSTATED, "printf"},
};

const struct legacy_rule *legacy_rule_for(const struct gpuprof_label *label)
{
	for (size_t i = 0; !label->role && i < LENGTH(rules); i++) {
		if (strcmp(rules[i].category, label->category) == 0 &&
		    fnmatch(rules[i].name, label->name, FNM_CASEFOLD) == 0)
			return &rules[i];
	}
	return NULL;
}
