/* All the plugins that were found, those that failed to load among them. */
#ifndef LOADER_REGISTRY_H
#define LOADER_REGISTRY_H

#include "loader/plugin.h"

#define NAME_SEPARATORS ", \t"

typedef VEC(struct plugin *) plugin_vec;

enum plugin_kind {
	KIND_BACKEND,
	KIND_SINK,
	KIND_ANALYSER,
	KIND_IMPORTER,
};

bool plugin_is(const struct plugin *plugin, enum plugin_kind kind);

/*
 * Loads every NAME.so but NAME-probe.so. Of two plugins with one name, the first found counts.
 * `tables` are the names of the core's, and end with NULL.
 */
void registry_scan(plugin_vec *plugins, const char *folder, const char *const *tables);
/* Gives each plugin its section. Returns 0, or -1 after saying why. */
int registry_configure(const plugin_vec *plugins, struct config *config);
/* A plugin that loaded, or NULL. */
struct plugin *registry_find(const plugin_vec *plugins, const char *name);
/* A plugin that a user named at `origin`. NULL after saying why. */
struct plugin *registry_require(const plugin_vec *plugins, enum plugin_kind kind, const char *name,
				const char *origin);
void registry_warn_of_failures(const plugin_vec *plugins);

/* NULL if the backend can run here, or else the reason. */
const char *registry_obstacle(const plugin_vec *plugins, struct plugin *plugin);
/* The backends that a value of [core] backends stands for, in their order. Returns 0 or -1. */
int registry_choose_backends(const plugin_vec *plugins, const struct value *wanted,
			     plugin_vec *chosen); /* The backend that takes stacks, or NULL. */
struct plugin *registry_stack_backend(const plugin_vec *plugins);
/* Adds it to `chosen`, if [core] stacks wants that and one of those has a probe. Returns 0 or -1.
 */
int registry_choose_stacks(const plugin_vec *plugins, const struct section *core,
			   plugin_vec *chosen);
/* The analysers that [core] analysers stands for. Returns 0 or -1. */
int registry_choose_analysers(const plugin_vec *plugins, const struct value *wanted,
			      plugin_vec *chosen);

void registry_free(plugin_vec *plugins);

#endif
