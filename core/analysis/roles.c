#include "analysis/roles.h"

#include "host/memory.h"

#include <fnmatch.h>

/*
 * The first match counts. These are the only names of calls that the analysis knows: records
 * cannot show that a call compiles, or that a wait which found the device idle is a wait.
 */
static const struct {
	const char *category, *name;
	enum meaning meaning;
} rules[] = {
	{GPUPROF_CATEGORY_KERNEL, "*", IS_KERNEL},
	{GPUPROF_CATEGORY_H2D, "*", IS_H2D},
	{GPUPROF_CATEGORY_D2H, "*", IS_D2H},
	{GPUPROF_CATEGORY_D2D, "*", IS_D2D},
	{GPUPROF_CATEGORY_HOST, "*", IS_RANGE},
	{"throttle", "*", IS_THROTTLE},
	{GPUPROF_CATEGORY_API, "*Finish", IS_WAIT},
	{GPUPROF_CATEGORY_API, "*WaitForEvents", IS_WAIT},
	{GPUPROF_CATEGORY_API, "*Synchronize*", IS_WAIT},
	{GPUPROF_CATEGORY_API, "*BuildProgram", IS_BUILD},
	{GPUPROF_CATEGORY_API, "*CompileProgram", IS_BUILD},
	{GPUPROF_CATEGORY_API, "*LinkProgram", IS_BUILD},
	{GPUPROF_CATEGORY_API, "*ModuleLoad*", IS_BUILD},
	{GPUPROF_CATEGORY_API, "*LibraryLoad*", IS_BUILD},
	{GPUPROF_CATEGORY_API, "*LinkAdd*", IS_BUILD},
	{GPUPROF_CATEGORY_API, "*LinkComplete", IS_BUILD},
	{GPUPROF_CATEGORY_API, "*", IS_CALL},
	{"driver", "*", IS_CALL},
};

enum meaning meaning_of(const struct gpuprof_label *label)
{
	for (size_t i = 0; i < LENGTH(rules); i++) {
		if (strcmp(rules[i].category, label->category) == 0 &&
		    fnmatch(rules[i].name, label->name, FNM_CASEFOLD) == 0)
			return rules[i].meaning;
	}
	return IS_OTHER;
}
