/*
 * `gpuprof complete -- WORD...`, for the scripts in completion/. The words follow "gpuprof", and
 * the last is being typed. It prints what may stand after that word's last '=', a line each, or
 * one of ":files", ":captures" and ":program N", where word N, from 1, starts another command.
 */
#include "cli/cli.h"
#include "host/text.h"
#include "report/builtin.h"
#include "run/running.h"

struct line {
	const struct context *context;
	const struct subcommand *command;
	const char *first; /* the command's name */
	const struct flag *waiting; /* for its value */
	size_t operands;
	bool flags_ended;
};

static void offer_all(const char *const *words)
{
	for (; words && *words; words++)
		puts(*words);
}

/* `typed` may be a list, of which the last item is being typed. */
static void offer_plugins(const struct context *context, enum plugin_kind kind, const char *typed)
{
	const char *comma = strrchr(typed, ',');
	const int kept = comma ? (int)(comma + 1 - typed) : 0;

	if (kind != KIND_SINK)
		printf("%.*sauto\n%.*snone\n", kept, typed, kept, typed);
	vec_each (plugin, &context->plugins) {
		if (plugin_is(*plugin, kind))
			printf("%.*s%s\n", kept, typed, (*plugin)->name);
	}
}

static void offer_tables(const struct context *context)
{
	offer_all(builtin_table_names());
	vec_each (plugin, &context->plugins) {
		vec_each (table, &(*plugin)->tables)
			puts(table->name);
	}
}

static void offer_value(const struct context *context, const struct gpuprof_option *option,
			const char *typed)
{
	if (strcmp(option->name, "backends") == 0)
		offer_plugins(context, KIND_BACKEND, typed);
	else if (strcmp(option->name, "analysers") == 0)
		offer_plugins(context, KIND_ANALYSER, typed);
	else if (strcmp(option->name, "sinks") == 0)
		offer_plugins(context, KIND_SINK, typed);
	else if (option->type == GPUPROF_OPTION_BOOL)
		puts("yes\nno");
	else if (option->type == GPUPROF_OPTION_FILE || option->type == GPUPROF_OPTION_PATHS)
		puts(":files");
	else
		offer_all(option->choices);
}

static void offer_setting(const struct context *context, const char *typed)
{
	const char *value = strchr(typed, '=');

	vec_each (section, &context->config.sections) {
		vec_each (option, &(*section)->options) {
			char *key = xprintf("%s.%s=", (*section)->name, option->name);

			if (!value)
				puts(key);
			else if (strncmp(typed, key, strlen(key)) == 0)
				offer_value(context, option, value + 1);
			free(key);
		}
	}
}

static void offer_for_flag(const struct context *context, const struct flag *flag,
			   const char *typed)
{
	if (flag->code == 'c' || (flag->code == 'f' && strpbrk(typed, "=./"))) {
		puts(":files");
	} else if (flag->code == 'f') {
		offer_plugins(context, KIND_SINK, "");
	} else if (flag->code == 's') {
		offer_setting(context, typed);
	} else if (flag->section) {
		char *setting = xprintf("%s.%s=%s", flag->section, flag->key, typed);

		offer_setting(context, setting);
		free(setting);
	} else if (flag->key) {
		offer_tables(context);
	}
}

static bool applies(const struct line *line, const struct flag *flag)
{
	return !(flag->needs & ~(line->command ? line->command->takes : 0));
}

/* Of "-x", "--name" or "--name=value". */
static const struct flag *find_flag(const struct line *line, const char *word)
{
	const size_t length = strcspn(word, "=");

	for (const struct flag *flag = flags; flag < flags + flag_count; flag++) {
		const bool named = word[1] == '-' && length == strlen(flag->name) + 2 &&
				   strncmp(word + 2, flag->name, length - 2) == 0;

		if (applies(line, flag) && (named || (word[1] == flag->code && !word[2])))
			return flag;
	}
	return NULL;
}

static void offer_commands(const struct context *context)
{
	for (size_t i = 0; i < subcommand_count; i++) {
		if (subcommands[i].run != subcommand_complete)
			puts(subcommands[i].name);
	}
	vec_each (plugin, &context->plugins) {
		if (!(*plugin)->load_problem && (*plugin)->backend.command)
			puts((*plugin)->name);
	}
}

static void offer_verbs(const struct plugin *plugin)
{
	string_vec lines = {0};

	text_split(plugin && plugin->backend.command_help ? plugin->backend.command_help : "", "\n",
		   &lines);
	vec_each (line, &lines)
		printf("%.*s\n", (int)strcspn(*line, " "), *line);
	strings_free(&lines);
}

static void offer_runs(void)
{
	running_vec runs = {0};

	running_list(&runs);
	vec_each (run, &runs)
		printf("%d\n", run->pid);
	running_list_free(&runs);
}

static void offer_for_ctl(size_t operands)
{
	if (operands == 0)
		offer_runs();
	else if (operands == 1)
		offer_all(ctl_verbs);
	else
		puts(":captures");
}

static void offer_operand(const struct line *line)
{
	static const char *const operands[][3] = {
		/* command, first operand, the others */
		{"report", ":captures", ":captures"},
		{"diff", ":captures", ":captures"},
		{"import", ":files", ":files"},
		{"pack", ":captures", ":captures"},
		{"list", "plugins\ndevices\noptions", ""},
		{"new-plugin", "analyser\nbackend\nimporter\nsink", ""},
		{"check-plugin", ":files", ":files"},
	};

	if (!line->first)
		offer_commands(line->context);
	else if (!line->command && !line->operands)
		offer_verbs(registry_find(&line->context->plugins, line->first));
	else if (!line->command)
		puts(":files");
	else if (line->command->run == subcommand_ctl)
		offer_for_ctl(line->operands);
	else if (line->command->run == subcommand_top && !line->operands)
		offer_runs();
	for (size_t i = 0; line->command && i < LENGTH(operands); i++) {
		if (strcmp(line->first, operands[i][0]) == 0)
			puts(operands[i][line->operands ? 2 : 1]);
	}
}

static bool is_flag(const struct line *line, const char *word)
{
	return *word == '-' && !line->flags_ended && (line->command || !line->first);
}

static void offer(const struct line *line, const char *typed)
{
	const char *value = strchr(typed, '=');

	if (line->waiting) {
		offer_for_flag(line->context, line->waiting, typed);
	} else if (!is_flag(line, typed)) {
		offer_operand(line);
	} else if (value && find_flag(line, typed)) {
		offer_for_flag(line->context, find_flag(line, typed), value + 1);
	} else if (!value) {
		for (const struct flag *flag = flags; flag < flags + flag_count; flag++) {
			if (applies(line, flag))
				printf("--%s\n", flag->name);
		}
	}
}

static void pass(struct line *line, const char *word)
{
	if (line->waiting) {
		line->waiting = NULL;
	} else if (is_flag(line, word)) {
		const struct flag *flag = word[1] ? find_flag(line, word) : NULL;

		line->waiting = flag && flag->has_argument && !strchr(word, '=') ? flag : NULL;
		line->flags_ended = line->first && strcmp(word, "--") == 0;
	} else if (line->first) {
		line->operands++;
	} else {
		line->first = word;
		for (size_t i = 0; i < subcommand_count; i++) {
			if (strcmp(word, subcommands[i].name) == 0)
				line->command = &subcommands[i];
		}
	}
}

int subcommand_complete(struct context *context)
{
	struct line line = {context};
	char *const *words = context->arguments.operands;

	for (size_t i = 0; words[i]; i++) {
		if (line.command && line.command->run == subcommand_run && !line.waiting &&
		    !is_flag(&line, words[i])) {
			printf(":program %zu\n", i + 1);
			break;
		}
		if (words[i + 1])
			pass(&line, words[i]);
		else
			offer(&line, words[i]);
	}
	return 0;
}
