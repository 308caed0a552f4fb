/* Parses booleans, numbers, times, sizes, choices and paths. */
#include "config/value.h"
#include "host/units.h"

#include "base/file.h"
#include "host/text.h"

#include <ctype.h>
#include <errno.h>

static char *not_a_choice(const char *text, const char *const *choices)
{
	char *suggestion = text_suggest(text, choices);
	char *problem = xprintf("'%s' is not valid; %s", text, suggestion);

	free(suggestion);
	return problem;
}

static char *parse_bool(const char *text, int64_t *number)
{
	static const char *const words[] = {"no", "yes", "false", "true", "off",
					    "on", "0",	 "1",	  NULL};
	const int found = text_find(text, words);

	*number = found % 2;
	return found < 0 ? not_a_choice(text, words) : NULL;
}

static char *parse_number(const char *text, int64_t *number)
{
	char *end = NULL;

	errno = 0;
	*number = strtoll(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
	if (!isdigit((unsigned char)text[0]) || *end)
		return xprintf("'%s' is not a whole number such as 0, 42 or 0x2a", text);
	return errno ? xprintf("'%s' is too large", text) : NULL;
}

static char *expand_home(const char *path)
{
	const char *home = getenv("HOME");

	return home && strncmp(path, "~/", 2) == 0 ? path_absolute(home, path + 2) : xstrdup(path);
}

/* Paths are also compared as text, so what leads up to the last . or .. is resolved. */
static char *without_dots(char *path)
{
	size_t dotted = 0;

	for (const char *at = path; (at = strstr(at, "/.")); at++) {
		const size_t length = at[2] == '.' ? 3 : 2;

		if (!at[length] || at[length] == '/')
			dotted = (size_t)(at - path) + length;
	}

	char *start = xstrndup(path, dotted), *real = dotted ? realpath(start, NULL) : NULL;
	char *plain = real ? xprintf("%s%s", real, path + dotted) : xstrdup(path);

	free(real);
	free(start);
	free(path);
	return plain;
}

static char *resolve_paths(const char *text, const char *folder)
{
	string_vec paths = {0};

	text_split(text, ":", &paths);
	vec_each (path, &paths) {
		char *expanded = expand_home(*path);

		free(*path);
		*path = without_dots(path_absolute(folder, expanded));
		free(expanded);
	}

	char *joined = text_join((const char *const *)paths.at, ":");

	strings_free(&paths);
	return joined;
}

char *value_parse(const struct gpuprof_option *option, const char *text, const char *folder,
		  struct value *value)
{
	char *problem = NULL, *resolved = NULL;
	int64_t number = 0;

	switch (option->type) {
	case GPUPROF_OPTION_BOOL:
		problem = parse_bool(text, &number);
		break;
	case GPUPROF_OPTION_NUMBER:
		problem = parse_number(text, &number);
		break;
	case GPUPROF_OPTION_TIME:
		problem = units_parse_time(text, &number);
		break;
	case GPUPROF_OPTION_SIZE:
		problem = units_parse_size(text, &number);
		break;
	case GPUPROF_OPTION_CHOICE:
	case GPUPROF_OPTION_TABLE:
		number = text_find(text, option->choices);
		if (number < 0)
			return not_a_choice(text, option->choices);
		text = option->choices[number];
		break;
	case GPUPROF_OPTION_PATHS:
		resolved = resolve_paths(text, folder);
		break;
	case GPUPROF_OPTION_FILE:
		resolved = expand_home(text);
		break;
	default:
		break;
	}
	if (problem)
		return problem;
	free(value->text);
	value->text = resolved ? resolved : xstrdup(text);
	value->number = number;
	return NULL;
}

char *value_syntax(const struct gpuprof_option *option)
{
	static const char *const names[] = {
		[GPUPROF_OPTION_TEXT] = "TEXT",	    [GPUPROF_OPTION_BOOL] = "yes|no",
		[GPUPROF_OPTION_NUMBER] = "NUMBER", [GPUPROF_OPTION_TIME] = "TIME",
		[GPUPROF_OPTION_SIZE] = "SIZE",	    [GPUPROF_OPTION_PATHS] = "PATH[:PATH]...",
		[GPUPROF_OPTION_FILE] = "PATH",
	};

	if (option->type == GPUPROF_OPTION_CHOICE || option->type == GPUPROF_OPTION_TABLE)
		return text_join(option->choices, "|");
	return xstrdup(names[option->type]);
}
