/* Gives each path of nested range names one address. */
#include "pipeline/scopes.h"

struct scope {
	struct gpuprof_scope public;
	uint32_t depth;
};

uint32_t scopes_intern(struct scopes *scopes, const char *name, uint32_t outer_number)
{
	const struct scope *outer = (const struct scope *)scopes_at(scopes, outer_number);

	if (outer && outer->depth == SCOPES_MAX_DEPTH) {
		outer = (const struct scope *)outer->public.outer;
		scopes->too_deep = true;
	}

	const void *const key[] = {name, outer};
	bool added = false;
	struct scope *scope = map_get(&scopes->map, key, sizeof(key), sizeof(*scope), &added);

	if (added)
		*scope = (struct scope){{(uint32_t)scopes->map.values.count - 1, name,
					 outer ? &outer->public : NULL},
					outer ? outer->depth + 1 : 1};
	return scope->public.id + 1;
}
