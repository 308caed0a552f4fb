/* Tells the user of the analysers that a capture needs and this machine lacks. */
#include "analysis/legacy.h"
#include "capture/format/facts.h"
#include "report/analyser_host.h"

/* Ranks of a job all have the same few, and a forged capture is not to take long. */
#define MOST_NEEDS 256

static bool is_installed(const plugin_vec *plugins, const char *name)
{
	const struct plugin *plugin = registry_find(plugins, name);

	return plugin && plugin_is(plugin, KIND_ANALYSER);
}

static void warn(struct source *source, const char *name)
{
	source_warn(
		source,
		"the capture has records for the analyser '%.64s', which is not installed, so its "
		"tables and findings are missing",
		name);
}

/* `need` is "NAME CATEGORY", or "NAME" for the records of that backend. */
static void check_need(struct source *source, const plugin_vec *plugins, const char *need)
{
	const char *category = strchr(need, ' ');
	char *name = xstrndup(need, strcspn(need, " "));
	bool needed = false;

	for (size_t i = 0; i < source->catalog.labels.values.count && !needed; i++) {
		const struct gpuprof_label *label = source->catalog.labels.values.at[i];

		needed = category ? strcmp(label->category, category + 1) == 0
				  : strcmp(label->backend, name) == 0;
	}
	if (needed && !is_installed(plugins, name))
		warn(source, name);
	free(name);
}

void analyser_host_warn_of_missing(struct source *source, const plugin_vec *plugins)
{
	struct map needs = {0};

	vec_each (capture, &source->captures) {
		for (const char *need = NULL;
		     (need = facts_next(&(*capture)->facts, "analyser", need));)
			map_get(&needs, need, strlen(need), 0, NULL);
	}
	for (size_t i = 0; i < MIN(needs.values.count, MOST_NEEDS); i++)
		check_need(source, plugins, map_key(needs.values.at[i]));
	map_free(&needs);
	vec_each (label, &source->catalog.labels.values) {
		const struct legacy_rule *rule = legacy_rule_for(*label);

		if (rule && rule->analyser && !is_installed(plugins, rule->analyser))
			warn(source, rule->analyser);
	}
}
