/* Scans folders for plugins, and chooses among them. */
#include "loader/registry.h"

#include "base/file.h"
#include "base/log.h"
#include "host/text.h"
#include "loader/trust.h"

#include <dirent.h>
#include <errno.h>

static int is_plugin_file(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && text_ends_with(entry->d_name, ".so") &&
	       !text_ends_with(entry->d_name, "-probe.so");
}

struct plugin *registry_find(const plugin_vec *plugins, const char *name)
{
	vec_each (plugin, plugins) {
		if (!(*plugin)->load_problem && strcasecmp((*plugin)->name, name) == 0)
			return *plugin;
	}
	return NULL;
}

static const struct plugin *owner_of(const plugin_vec *plugins, const char *name)
{
	vec_each (plugin, plugins) {
		vec_each (table, &(*plugin)->tables) {
			if (strcmp(table->name, name) == 0)
				return *plugin;
		}
	}
	return NULL;
}

static void add(plugin_vec *plugins, struct plugin *plugin)
{
	vec_each (table, &plugin->tables) {
		const struct plugin *owner = owner_of(plugins, table->name);

		if (owner)
			plugin_reject(plugin, xprintf("the plugin '%s' has a table '%s' too",
						      owner->name, table->name));
	}
	*vec_add(plugins) = plugin;
}

static void offer_tables(const plugin_vec *plugins, const char *const *tables)
{
	VEC(const char *) names = {0};

	for (; *tables; tables++)
		*vec_add(&names) = *tables;
	vec_each (plugin, plugins) {
		vec_each (table, &(*plugin)->tables)
			*vec_add(&names) = table->name;
	}
	*vec_add(&names) = NULL;
	vec_each (plugin, plugins)
		plugin_offer_tables(*plugin, names.at);
	vec_free(&names);
}

static void load(plugin_vec *plugins, const char *folder, const char *file,
		 const char *const *tables)
{
	char *path = path_absolute(folder, file);
	char *stem = xstrndup(file, strlen(file) - strlen(".so"));
	struct plugin *plugin = registry_find(plugins, stem) ? NULL : plugin_load(path, tables);

	if (plugin && !plugin->load_problem && registry_find(plugins, plugin->name))
		plugin_free(plugin);
	else if (plugin)
		add(plugins, plugin);
	free(stem);
	free(path);
}

void registry_scan(plugin_vec *plugins, const char *folder, const char *const *tables)
{
	struct dirent **entries = NULL;
	const int count = scandir(folder, &entries, is_plugin_file, alphasort);

	if (count < 0 && errno != ENOENT)
		log_warning("cannot look for plugins in %s: %s", folder, strerror(errno));

	char *unsafe = count > 0 ? trust_open_to_all(folder) : NULL;

	if (unsafe)
		log_warning("no plugin is loaded from %s, since anyone can write to %s", folder,
			    strcmp(unsafe, folder) ? unsafe : "it");
	for (int i = 0; i < count; i++) {
		if (!unsafe)
			load(plugins, folder, entries[i]->d_name, tables);
		free(entries[i]);
	}
	free(entries);
	offer_tables(plugins, tables);
	free(unsafe);
}

int registry_configure(const plugin_vec *plugins, struct config *config)
{
	VEC(const char *) unloaded = {0};
	int status = 0;

	vec_each (item, plugins) {
		struct plugin *plugin = *item;

		if (plugin->load_problem) {
			*vec_add(&unloaded) = plugin->name;
			continue;
		}
		plugin->section = config_add_section(config, plugin->name, plugin->options.at,
						     plugin->options.count);
		status |= plugin->section ? 0 : -1;
	}
	*vec_add(&unloaded) = NULL;
	status |= config_check_leftovers(config, unloaded.at);
	vec_free(&unloaded);
	return status;
}

bool plugin_is(const struct plugin *plugin, enum plugin_kind kind)
{
	const void *const parts[] = {[KIND_BACKEND] = plugin->descriptor.backend,
				     [KIND_SINK] = plugin->descriptor.sink,
				     [KIND_ANALYSER] = plugin->descriptor.analyser,
				     [KIND_IMPORTER] = plugin->descriptor.importer};

	return parts[kind] != NULL;
}

struct plugin *registry_require(const plugin_vec *plugins, enum plugin_kind kind, const char *name,
				const char *origin)
{
	static const char *const nouns[] = {"backend", "format", "analyser", "importer"};
	struct plugin *found = registry_find(plugins, name);
	const struct plugin *broken = NULL;
	VEC(const char *) names = {0};

	if (found && plugin_is(found, kind))
		return found;
	if (kind != KIND_SINK) {
		*vec_add(&names) = "auto";
		*vec_add(&names) = "none";
	}
	vec_each (plugin, plugins) {
		if (plugin_is(*plugin, kind))
			*vec_add(&names) = (*plugin)->name;
		else if ((*plugin)->load_problem && strcasecmp((*plugin)->name, name) == 0)
			broken = *plugin;
	}
	*vec_add(&names) = NULL;

	char *suggestion = text_suggest(name, names.at);

	if (broken)
		log_error("%s: cannot load %s: %s", origin, broken->path, broken->load_problem);
	else
		log_error("%s: no %s named '%s' is installed; %s", origin, nouns[kind], name,
			  suggestion);
	free(suggestion);
	vec_free(&names);
	return NULL;
}

void registry_warn_of_failures(const plugin_vec *plugins)
{
	vec_each (plugin, plugins) {
		if ((*plugin)->load_problem)
			log_warning("cannot load %s: %s", (*plugin)->path, (*plugin)->load_problem);
	}
}

static struct plugin *needed_by(const plugin_vec *plugins, const struct plugin *plugin)
{
	struct plugin *needed =
		plugin->backend.needs ? registry_find(plugins, plugin->backend.needs) : NULL;

	return needed && plugin_is(needed, KIND_BACKEND) ? needed : NULL;
}

const char *registry_obstacle(const plugin_vec *plugins, struct plugin *plugin)
{
	struct plugin *link = plugin;

	/* The bound stops a circle of needs. */
	for (size_t hops = 0; link && hops < plugins->count; hops++) {
		int status = link->backend.check ? link->backend.check(&link->host) : 0;

		if (!status && link->backend.needs && !needed_by(plugins, link))
			status =
				link->host.fail(&link->host, ENOENT,
						"it needs the backend '%s', which is not installed",
						link->backend.needs);
		if (status && link != plugin)
			plugin->host.fail(&plugin->host, status, "it needs the backend '%s': %s",
					  link->name, plugin_failure(link, status));
		if (status)
			return plugin_failure(plugin, status);
		link = needed_by(plugins, link);
	}
	return NULL;
}

static void choose(const plugin_vec *plugins, struct plugin *plugin, plugin_vec *chosen)
{
	for (; plugin; plugin = needed_by(plugins, plugin)) {
		vec_each (other, chosen) {
			if (*other == plugin)
				return;
		}
		*vec_add(chosen) = plugin;
	}
}

static void choose_observers(const plugin_vec *plugins, plugin_vec *chosen)
{
	vec_each (plugin, plugins) {
		if (plugin_is(*plugin, KIND_BACKEND) && !(*plugin)->backend.resolve &&
		    !((*plugin)->backend.flags & GPUPROF_BACKEND_INTRUSIVE) &&
		    !registry_obstacle(plugins, *plugin))
			choose(plugins, *plugin, chosen);
	}
}

static int choose_by_name(const plugin_vec *plugins, const char *name, const char *origin,
			  plugin_vec *chosen)
{
	struct plugin *plugin = registry_require(plugins, KIND_BACKEND, name, origin);

	if (!plugin)
		return -1;

	const char *obstacle = registry_obstacle(plugins, plugin);

	if (obstacle)
		return log_error("%s: the backend '%s' cannot run: %s", origin, name, obstacle);
	plugin->required = true;
	choose(plugins, plugin, chosen);
	return 0;
}

static int compare_order(const void *left, const void *right)
{
	const struct plugin *a = *(struct plugin *const *)left, *b = *(struct plugin *const *)right;

	return a->backend.order != b->backend.order ? COMPARE(a->backend.order, b->backend.order)
						    : strcmp(a->name, b->name);
}

int registry_choose_backends(const plugin_vec *plugins, const struct value *wanted,
			     plugin_vec *chosen)
{
	string_vec names = {0};
	int status = 0;

	text_split(wanted->text, NAME_SEPARATORS, &names);
	vec_each (name, &names) {
		if (strcasecmp(*name, "auto") == 0)
			choose_observers(plugins, chosen);
		else if (strcasecmp(*name, "none") != 0)
			status |= choose_by_name(plugins, *name, wanted->origin, chosen);
	}
	strings_free(&names);
	vec_sort(chosen, compare_order);
	return status;
}

struct plugin *registry_stack_backend(const plugin_vec *plugins)
{
	vec_each (plugin, plugins) {
		if (plugin_is(*plugin, KIND_BACKEND) && (*plugin)->backend.resolve)
			return *plugin;
	}
	return NULL;
}

int registry_choose_stacks(const plugin_vec *plugins, const struct section *core,
			   plugin_vec *chosen)
{
	const struct value *wanted = section_value(core, "stacks");
	const bool automatic = strcmp(wanted->text, "auto") == 0;
	struct plugin *plugin = registry_stack_backend(plugins);
	bool probed = false;

	vec_each (other, chosen)
		probed |= (*other)->backend.prepare != NULL;
	if (strcmp(wanted->text, "no") == 0 || (automatic && (!probed || !plugin)))
		return 0;
	if (!plugin)
		return log_error("%s: the plugin that takes stacks is not installed",
				 wanted->origin);
	choose(plugins, plugin, chosen);
	vec_sort(chosen, compare_order);
	return 0;
}

int registry_choose_analysers(const plugin_vec *plugins, const struct value *wanted,
			      plugin_vec *chosen)
{
	string_vec names = {0};
	int status = 0;

	text_split(wanted->text, NAME_SEPARATORS, &names);

	const char *const *list = (const char *const *)names.at;

	vec_each (name, &names) {
		if (strcasecmp(*name, "auto") != 0 && strcasecmp(*name, "none") != 0 &&
		    !registry_require(plugins, KIND_ANALYSER, *name, wanted->origin))
			status = -1;
	}
	vec_each (plugin, plugins) {
		if (plugin_is(*plugin, KIND_ANALYSER) &&
		    (text_find("auto", list) >= 0 || text_find((*plugin)->name, list) >= 0))
			*vec_add(chosen) = *plugin;
	}
	strings_free(&names);
	return status;
}

void registry_free(plugin_vec *plugins)
{
	vec_each (plugin, plugins)
		plugin_free(*plugin);
	vec_free(plugins);
}
