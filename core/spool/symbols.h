/* Resolves a spool's locations, and describes them and its stacks for the capture. */
#ifndef SPOOL_SYMBOLS_H
#define SPOOL_SYMBOLS_H

#include "host/memory.h"
#include "spool/layout.h"

#include <gpuprof/backend.h>

struct symbol_settings {
	const struct gpuprof_backend
		*backend; /* with `resolve`; NULL keeps locations as recorded */
	const struct gpuprof_host *host;
	const char *own_code;
	bool source_text;
};

/* For every packer of this process, since any command may come upon a spool. */
void symbols_configure(struct symbol_settings settings);
/* Adds the facts of a BLOCK_STACKS for one item of a dictionary, if it is a location or a stack. */
void symbols_describe(byte_vec *facts, size_t id, const struct definition *definition,
		      const char *const strings[DEFINITION_STRINGS]);

#endif
