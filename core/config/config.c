/* Keeps settings, and checks them against each section's options. */
#include "config/config.h"

#include "base/log.h"
#include "host/text.h"

#define LONGEST_ORIGIN 200 /* so that a message has room for its cause */

typedef VEC(const char *) name_vec;

void config_set(struct config *config, const char *section, const char *key, const char *text,
		const char *origin, const char *folder)
{
	*vec_add(&config->settings) = (struct setting){
		.section = section ? text_lower(xstrdup(section)) : NULL,
		.key = text_lower(xstrdup(key)),
		.text = xstrdup(text),
		.origin = xstrdup(origin),
		.folder = folder ? xstrdup(folder) : NULL,
	};
}

int config_assign(struct config *config, const char *assignment)
{
	char *copy = xstrdup(assignment), *text = copy;
	char *key = strsep(&text, "=");
	char *section = strsep(&key, ".");
	int status = 0;

	if (text && key) {
		char *origin = xprintf("-s %.*s%s", LONGEST_ORIGIN, assignment,
				       strlen(assignment) > LONGEST_ORIGIN ? "..." : "");

		config_set(config, text_trim(section), text_trim(key), text_trim(text), origin,
			   NULL);
		free(origin);
	} else {
		config->flag_at_fault = true;
		status = log_error("-s %s: expected SECTION.KEY=VALUE, such as core.sinks=json",
				   assignment);
	}
	free(copy);
	return status;
}

int config_reject(struct config *config, const char *origin, char *problem)
{
	if (++config->mistakes <= CONFIG_MAX_MISTAKES)
		log_error("%s: %s", origin, problem);
	if (config->mistakes == CONFIG_MAX_MISTAKES)
		log_note("any further mistakes in the settings are not shown");
	free(problem);
	return -1;
}

static int reject(struct config *config, const struct setting *setting, char *problem)
{
	config->flag_at_fault = !setting->folder;
	return config_reject(config, setting->origin, problem);
}

/* An empty value brings back the default. */
static char *assign(const struct gpuprof_option *option, const char *text, const char *folder,
		    struct value *value)
{
	if (!text || !*text)
		text = option->fallback;
	if (text)
		return value_parse(option, text, folder, value);
	free(value->text);
	*value = (struct value){0};
	return NULL;
}

static char *unknown_key(const struct section *section, const char *key)
{
	name_vec names = {0};

	for (size_t i = 0; i < section->options.count; i++)
		*vec_add(&names) = section->options.at[i].name;
	*vec_add(&names) = NULL;

	char *suggestion = text_suggest(key, names.at);
	char *problem = xprintf("[%s] has no key '%s'; %s", section->name, key, suggestion);

	free(suggestion);
	vec_free(&names);
	return problem;
}

static int apply(struct config *config, struct section *section, const struct setting *setting)
{
	bool known = !setting->section;

	for (size_t i = 0; i < section->options.count; i++) {
		const struct gpuprof_option *option = &section->options.at[i];

		if (setting->section ? strcmp(option->name, setting->key) != 0
				     : option->type != GPUPROF_OPTION_TABLE)
			continue;

		char *problem = assign(option, setting->text, setting->folder, &section->values[i]);

		if (problem && setting->folder) {
			char *named = xprintf("[%s] %s: %s", section->name, option->name, problem);

			free(problem);
			problem = named;
		}
		if (problem)
			return reject(config, setting, problem);
		section->values[i].origin = setting->origin;
		section->values[i].from_flag = !setting->folder;
		known = true;
	}
	return known ? 0 : reject(config, setting, unknown_key(section, setting->key));
}

const struct section *config_add_section(struct config *config, const char *name,
					 const struct gpuprof_option *options, size_t count)
{
	struct section *section = xcalloc(1, sizeof(*section));
	int status = 0;

	section->name = xstrdup(name);
	section->values = xcalloc(count, sizeof(*section->values));
	*vec_add(&config->sections) = section;
	for (size_t i = 0; i < count; i++) {
		*vec_add(&section->options) = options[i];
		/* The loader has checked the defaults. */
		free(assign(&options[i], NULL, NULL, &section->values[i]));
		section->values[i].origin = "the default";
	}
	vec_each (setting, &config->settings) {
		if (!setting->section || strcmp(setting->section, name) == 0)
			status |= apply(config, section, setting);
	}
	return status ? NULL : section;
}

static bool is_among(const char *name, const char *const *names)
{
	while (names && *names && strcmp(name, *names) != 0)
		names++;
	return names && *names;
}

/*
 * One file serves machines with different plugins installed, so a section that no plugin owns is
 * only a warning, unless it looks like a slip of the hand.
 */
int config_check_leftovers(struct config *config, const char *const *excused)
{
	name_vec names = {0};
	const char *previous = "";
	int status = 0;

	vec_each (section, &config->sections)
		*vec_add(&names) = (*section)->name;
	*vec_add(&names) = NULL;
	vec_each (setting, &config->settings) {
		const char *name = setting->section;

		if (!name || is_among(name, names.at) || is_among(name, excused))
			continue;

		char *suggestion = text_suggest(name, names.at);

		if (!setting->folder || text_resembles(name, text_nearest(name, names.at)))
			status = reject(config, setting,
					xprintf("there is no section [%s]; %s", name, suggestion));
		else if (strcmp(name, previous) != 0)
			log_warning(
				"%s: [%s] is ignored, since no plugin of that name is installed",
				setting->origin, name);
		previous = name;
		free(suggestion);
	}
	vec_free(&names);
	return status;
}

const struct value *section_value(const struct section *section, const char *key)
{
	static const struct value unset = {.origin = "the default"};

	for (size_t i = 0; section && i < section->options.count; i++) {
		if (strcmp(section->options.at[i].name, key) == 0)
			return &section->values[i];
	}
	return &unset;
}

void config_free(struct config *config)
{
	vec_each (setting, &config->settings) {
		free(setting->section);
		free(setting->key);
		free(setting->text);
		free(setting->origin);
		free(setting->folder);
	}
	vec_each (item, &config->sections) {
		struct section *section = *item;

		for (size_t i = 0; i < section->options.count; i++)
			free(section->values[i].text);
		free(section->values);
		free(section->name);
		vec_free(&section->options);
		free(section);
	}
	vec_free(&config->settings);
	vec_free(&config->sections);
}
