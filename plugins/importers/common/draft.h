/* An event while an importer puts it together, and a cache of what its name implies. */
#ifndef IMPORTERS_DRAFT_H
#define IMPORTERS_DRAFT_H

#include "host/map.h"

#include <gpuprof/importer.h>

struct draft {
	struct gpuprof_event event;
	struct gpuprof_attribute attributes[GPUPROF_MAX_ATTRIBUTES];
	size_t used;
	char texts[4096]; /* for draft_copy */
};

/* Makes it a span with nothing else set. */
void draft_begin(struct draft *draft);
/* The key and a text must last until the event is written. Past the last place, these do nothing.
 */
void draft_add(struct draft *draft, struct gpuprof_attribute attribute);
void draft_number(struct draft *draft, const char *key, uint64_t value);
/* NULL adds nothing. */
void draft_text(struct draft *draft, const char *key, const char *text);
/* A copy with a NUL, of up to 1 KiB, that lasts as long as the draft; NULL if there is no room. */
const char *draft_copy(struct draft *draft, const char *text, size_t length);

/* What was worked out for a name. Names repeat, and that takes far longer than a lookup. */
struct meaning {
	uint32_t label, location, stack;
	uint32_t kind; /* the user's own */
};

/* All zeros is an empty one. It starts anew whenever it is large. */
struct meanings {
	struct map map;
	size_t size;
};

/* Good until the next call. If *added, it is all zeros, for the caller to fill in. */
struct meaning *meanings_get(struct meanings *meanings, const void *key, size_t size, bool *added);

static inline const char *after_prefix(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

#endif
