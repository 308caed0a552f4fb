/* One plugin file: loading it, checking its descriptor, and being its host. */
#ifndef LOADER_PLUGIN_H
#define LOADER_PLUGIN_H

#include "config/config.h"

#include <gpuprof/backend.h>
#include <gpuprof/sink.h>

struct plugin {
	char *name; /* from its descriptor, or else its file */
	char *path, *folder;
	char *load_problem; /* if set, nothing below is */

	/* Full-size copies: members that the plugin was built without are zero. */
	struct gpuprof_plugin descriptor;
	struct gpuprof_backend backend;
	struct gpuprof_sink sink;
	VEC(struct gpuprof_option) options;

	const struct section *section;
	bool required; /* the user asked for this backend by name */
	struct gpuprof_host host;
	char *failure; /* from its last call of host.fail */
};

/* Always returns a plugin. `tables` are the choices for options of that type. */
struct plugin *plugin_load(const char *path, const char *const *tables);
/* Why a callback returned `status`. */
const char *plugin_failure(const struct plugin *plugin, int status);
/* The library stays loaded, since it may have left exit handlers. */
void plugin_free(struct plugin *plugin);

/* host.c */
void plugin_init_host(struct plugin *plugin);

#endif
