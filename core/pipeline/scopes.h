/* Interns the paths of range names. All zeros is an empty set. */
#ifndef PIPELINE_SCOPES_H
#define PIPELINE_SCOPES_H

#include "host/map.h"

#include <gpuprof/record.h>

/* Keeps a program that forgets to pop from making a new scope with every push. */
#define SCOPES_MAX_DEPTH 256

struct scopes {
	struct map map; /* its values are struct gpuprof_scope, by id */
	bool too_deep;
};

/* A scope's number is its id + 1, and 0 is none. `name` must be interned. */
uint32_t scopes_intern(struct scopes *scopes, const char *name, uint32_t outer_number);

static inline const struct gpuprof_scope *scopes_at(const struct scopes *scopes, uint32_t number)
{
	return number ? scopes->map.values.at[number - 1] : NULL;
}

#endif
