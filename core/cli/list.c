/* `gpuprof list`. */
#include "base/log.h"
#include "cli/cli.h"
#include "host/text.h"
#include "loader/survey.h"

#include <unistd.h>

static void print_plugin(const struct context *context, struct plugin *plugin)
{
	const struct gpuprof_plugin *descriptor = &plugin->descriptor;
	const char *obstacle =
		descriptor->backend ? registry_obstacle(&context->plugins, plugin) : NULL;
	const char *kind = descriptor->backend	  ? "backend"
			   : descriptor->sink	  ? "sink"
			   : descriptor->analyser ? "analyser"
						  : "importer",
		   *state = "ready";

	if (plugin->load_problem) {
		printf("%-12s %-8s %-11s %s: %s\n", plugin->name, "-", "not loaded", plugin->path,
		       plugin->load_problem);
		return;
	}
	if (obstacle)
		state = "cannot run";
	else if (plugin->backend.flags & GPUPROF_BACKEND_INTRUSIVE)
		state = "on request";
	printf("%-12s %-8s %-11s %s\n", plugin->name,
	       descriptor->backend && descriptor->sink ? "both" : kind, state,
	       descriptor->summary ? descriptor->summary : "");
	if (obstacle)
		printf("%-33s %s\n", "", obstacle);
}

static bool list_plugins(const struct context *context)
{
	printf("%-12s %-8s %-11s %s\n", "NAME", "KIND", "STATE", "ABOUT");
	vec_each (plugin, &context->plugins)
		print_plugin(context, *plugin);
	puts("\nSearched:");
	vec_each (folder, &context->plugin_folders)
		printf("  %s%s\n", *folder, access(*folder, F_OK) == 0 ? "" : " (does not exist)");
	return true;
}

static bool list_devices(const struct context *context)
{
	bool sound = true;

	registry_warn_of_failures(&context->plugins);
	vec_each (item, &context->plugins) {
		struct plugin *plugin = *item;

		if (!plugin->descriptor.backend || !plugin->backend.list_devices)
			continue;
		printf("[%s]\n", plugin->name);
		sound &= survey_run(plugin, plugin->backend.list_devices);
	}
	return sound;
}

static void print_option(const struct gpuprof_option *option, const struct value *value)
{
	char *syntax = value_syntax(option);

	printf("; %s\n;   %s", option->help ? option->help : option->name, syntax);
	if (value->text)
		printf(", from %s\n%s = %s\n", value->origin, option->name, value->text);
	else
		printf("\n; %s =\n", option->name);
	free(syntax);
}

static bool list_options(const struct context *context)
{
	const char *gap = "";

	vec_each (item, &context->config.sections) {
		const struct section *section = *item;

		printf("%s[%s]\n", gap, section->name);
		for (size_t i = 0; i < section->options.count; i++)
			print_option(&section->options.at[i], &section->values[i]);
		gap = "\n";
	}
	return true;
}

int subcommand_list(struct context *context)
{
	static const char *const subjects[] = {"plugins", "devices", "options", NULL};
	static bool (*const listers[])(const struct context *) = {list_plugins, list_devices,
								  list_options};
	const struct arguments *arguments = &context->arguments;
	const char *subject = arguments->operand_count ? arguments->operands[0] : subjects[0];

	if (arguments->operand_count > 1) {
		log_error("list takes one of plugins, devices and options");
		return EXIT_USAGE;
	}
	for (size_t i = 0; subjects[i]; i++) {
		if (strcmp(subject, subjects[i]) == 0)
			return listers[i](context) ? 0 : EXIT_FAILURE;
	}

	char *suggestion = text_suggest(subject, subjects);

	log_error("cannot list '%s'; %s", subject, suggestion);
	free(suggestion);
	return EXIT_USAGE;
}
