#include "commands.h"

#include <string.h>

#define FLAG "--duration"
#define LONGEST_NS 1e18

bool is_duration_flag(const char *word)
{
	return strcmp(word, FLAG) == 0 || strncmp(word, FLAG "=", strlen(FLAG "=")) == 0;
}

int take_duration(char **argv, int *at, int64_t *ns, struct fault *fault)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = {{"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"m", 60e9}};
	const char *equals = strchr(argv[*at], '=');
	const char *text = equals ? equals + 1 : argv[++*at];
	char *unit = NULL;

	if (!text)
		return USAGE(fault, FLAG " needs a time, such as 10s");

	const double number = strtod(text, &unit);

	for (size_t i = 0; unit > text && number >= 0 && i < LENGTH(units); i++) {
		if (strcmp(unit + strspn(unit, " "), units[i].name) == 0) {
			*ns = (int64_t)MIN(number * units[i].ns, LONGEST_NS);
			return 0;
		}
	}
	return USAGE(fault, FLAG " takes a number with ns, us, ms, s or m, not '%s'", text);
}
