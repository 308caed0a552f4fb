/* The flag --duration of the i915 subcommands. */
#include "host/units.h"
#include "subcommands.h"

#include <string.h>

#define FLAG "--duration"

bool is_duration_flag(const char *word)
{
	return strcmp(word, FLAG) == 0 || strncmp(word, FLAG "=", strlen(FLAG "=")) == 0;
}

int take_duration(char **argv, int *at, int64_t *ns, struct fault *fault)
{
	const char *equals = strchr(argv[*at], '=');
	const char *text = equals ? equals + 1 : argv[++*at];

	if (!text)
		return USAGE(fault, FLAG " needs a time, such as 10s");

	char *problem = units_parse_time(text, ns);
	const bool valid = !problem;

	free(problem);
	return valid ? 0
		     : USAGE(fault, FLAG " takes a number with ns, us, ms, s or m, not '%s'", text);
}
