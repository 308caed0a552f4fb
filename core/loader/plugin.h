/* One plugin file: loading it, checking its descriptor, and being its host. */
#ifndef LOADER_PLUGIN_H
#define LOADER_PLUGIN_H

#include "config/config.h"

#include <gpuprof/analyser.h>
#include <gpuprof/backend.h>
#include <gpuprof/importer.h>
#include <gpuprof/sink.h>

struct plugin {
	char *name; /* from its descriptor, or else its file */
	char *path, *folder;
	char *load_problem; /* if set, nothing below is */

	/* Full-size copies: members that the plugin was built without are zero. */
	struct gpuprof_plugin descriptor;
	struct gpuprof_backend backend;
	struct gpuprof_sink sink;
	struct gpuprof_analyser analyser;
	struct gpuprof_importer importer;
	VEC(struct gpuprof_sampler) samplers; /* `sample` is the first, and has no name */
	VEC(struct gpuprof_table) tables;
	VEC(struct gpuprof_option) options;
	VEC(const char *) table_names; /* the choices for options of that type */

	const struct section *section;
	bool required; /* the user asked for this backend by name */
	struct gpuprof_host host;
	char *failure; /* from its last call of host.fail */
};

/* Always returns a plugin. `tables` are the names that are taken, and end with NULL. */
struct plugin *plugin_load(const char *path, const char *const *tables);
/* Makes it one that failed to load. It takes `problem`. */
void plugin_reject(struct plugin *plugin, char *problem);
/* Why a callback returned `status`. */
const char *plugin_failure(const struct plugin *plugin, int status);
void plugin_forget_failure(struct plugin *plugin);
/* The library stays loaded, since it may have left exit handlers. */
void plugin_free(struct plugin *plugin);

/* Gives its options of the type TABLE these choices, which end with NULL. */
void plugin_offer_tables(struct plugin *plugin, const char *const *tables);

/* adopt.c: copies and checks the descriptor. Returns NULL, or a problem that the caller frees. */
char *plugin_adopt(struct plugin *plugin, const struct gpuprof_plugin *entry,
		   const char *const *tables);

/* host.c */
void plugin_init_host(struct plugin *plugin);

#endif
