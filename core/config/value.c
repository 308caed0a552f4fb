#include "config/value.h"

#include "base/file.h"
#include "host/text.h"

#include <ctype.h>
#include <errno.h>

#define LARGEST (INT64_C(1) << 60)

struct units {
	const char *example;
	const char *names[14]; /* ends with NULL */
	int64_t scales[14];
};

static const struct units times = {
	"a time such as 200ms, in ns, us, ms, s or m",
	{"ns", "us", "ms", "s", "m", "\xc2\xb5s", "\xce\xbcs", "sec", "min"},
	{1, 1000, 1000000, 1000000000, 60000000000, 1000, 1000, 1000000000, 60000000000},
};

static const struct units sizes = {
	"a size such as 64M, in bytes, K, M or G",
	{"", "B", "K", "KB", "KiB", "M", "MB", "MiB", "G", "GB", "GiB"},
	{1, 1, 1 << 10, 1 << 10, 1 << 10, 1 << 20, 1 << 20, 1 << 20, 1 << 30, 1 << 30, 1 << 30},
};

static int find_word(const char *word, const char *const *words)
{
	for (int i = 0; words && words[i]; i++) {
		if (strcasecmp(word, words[i]) == 0)
			return i;
	}
	return -1;
}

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
	const int found = find_word(text, words);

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

static char *parse_quantity(const char *text, const struct units *units, int64_t *number)
{
	char *end = NULL;
	const long double amount = strtold(text, &end);
	const char *unit = end + strspn(end, " \t");
	const int found = find_word(unit, units->names);

	if (end == text || !(isdigit((unsigned char)text[0]) || text[0] == '.') || *end == ',')
		return xprintf("'%s' is not %s", text, units->example);
	if (found < 0 && !*unit && amount == 0) {
		*number = 0;
		return NULL;
	}
	if (found < 0)
		return xprintf("'%s' is not %s; did you mean '%.*s%s'?", text, units->example,
			       (int)(end - text), text,
			       *unit ? text_nearest(unit, units->names) : "ms");
	if (amount * units->scales[found] >= LARGEST)
		return xprintf("'%s' is too large", text);
	*number = (int64_t)(amount * units->scales[found] + 0.5L);
	return NULL;
}

static char *expand_home(const char *path)
{
	const char *home = getenv("HOME");

	return home && strncmp(path, "~/", 2) == 0 ? path_absolute(home, path + 2) : xstrdup(path);
}

static char *resolve_paths(const char *text, const char *folder)
{
	string_vec paths = {0};

	text_split(text, ":", &paths);
	vec_each (path, &paths) {
		char *expanded = expand_home(*path);

		free(*path);
		*path = path_absolute(folder, expanded);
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
		problem = parse_quantity(text, &times, &number);
		break;
	case GPUPROF_OPTION_SIZE:
		problem = parse_quantity(text, &sizes, &number);
		break;
	case GPUPROF_OPTION_CHOICE:
	case GPUPROF_OPTION_TABLE:
		number = find_word(text, option->choices);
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
