/* The mistakes in a descriptor that the loader lets pass. */
#include "kit/descriptor.h"
#include "base/file.h"
#include "host/text.h"

#define note(...) survey_print(GPUPROF_VERDICT_NOTE, __VA_ARGS__)
#define problem(...) survey_print(GPUPROF_VERDICT_PROBLEM, __VA_ARGS__)

bool kit_name_is_reserved(const char *name)
{
	return strcmp(name, "core") == 0 || strcmp(name, "pipeline") == 0 ||
	       strcmp(name, "auto") == 0 || strcmp(name, "none") == 0;
}

static bool review_names(const struct plugin *plugin)
{
	const char *file = path_base(plugin->path), *summary = plugin->descriptor.summary;
	char *expected = xprintf("%s.so", plugin->name);
	bool sound = true;

	if (*file == '.' || !text_ends_with(file, ".so") || text_ends_with(file, "-probe.so"))
		sound = problem("a file named %s is not looked at; call it %s", file, expected);
	else if (strcmp(file, expected) != 0)
		note("the plugin '%s' is in %s; users will look for %s", plugin->name, file,
		     expected);
	if (kit_name_is_reserved(plugin->name))
		sound = problem("the name '%s' is reserved", plugin->name);
	if (!summary || !*summary || strchr(summary, '\n'))
		note("`gpuprof list` needs a summary of one line");
	free(expected);
	return sound;
}

static bool review_option(const struct plugin *plugin, const struct gpuprof_option *option)
{
	for (const struct gpuprof_option *other = plugin->options.at; other < option; other++) {
		if (strcmp(other->name, option->name) == 0)
			return problem("the option '%s' is declared twice%s", option->name,
				       plugin->descriptor.sink && other == plugin->options.at
					       ? ": the core adds it to every sink"
					       : "");
	}
	if (option->type == GPUPROF_OPTION_CHOICE && !(option->choices && *option->choices))
		return problem("the option '%s' is a choice, and has no choices", option->name);
	if (!option->help || !*option->help)
		note("the option '%s' has no help", option->name);
	return true;
}

static bool review_backend(const struct gpuprof_backend *backend)
{
	if (!backend->prepare && !backend->sample && !backend->samplers && !backend->command &&
	    !backend->list_devices && !backend->doctor)
		return problem("the backend does nothing: give it prepare, sample or command");
	if (backend->command && !backend->command_help)
		note("without command_help, `gpuprof --help` does not show the subcommand");
	return true;
}

static bool review_extensions(const char *const *extensions)
{
	for (; extensions && *extensions; extensions++) {
		if (**extensions != '.')
			return problem("the extension '%s' does not start with a dot", *extensions);
	}
	return true;
}

bool kit_review_descriptor(const struct plugin *plugin)
{
	bool sound = review_names(plugin);

	if (plugin->descriptor.options && !plugin->descriptor.option_count)
		sound = problem("options is set and option_count is not: use GPUPROF_OPTIONS");
	vec_each (option, &plugin->options)
		sound &= review_option(plugin, option);
	if (plugin->descriptor.backend)
		sound &= review_backend(&plugin->backend);
	if (plugin->analyser.feed && !plugin->analyser.state_size)
		note("the analyser has feed and no state_size; a diff runs it twice, so keep "
		     "nothing in static variables");
	sound &= review_extensions(plugin->sink.extensions);
	sound &= review_extensions(plugin->sink.siblings);
	return sound;
}
