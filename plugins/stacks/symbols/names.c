/* Makes a function's symbol into the name that its author gave it. */
#include "guest/demangle.h"
#include "symbols.h"

#include <fnmatch.h>
#include <pthread.h>

#define LONGEST_NAME 200
#define OPERATOR "operator"

/* The bracket that opens the group which ends at `close`, or the start. */
static char *group_start(char *name, char *close)
{
	for (int depth = 0; close > name; close--) {
		depth += (*close == ')') - (*close == '(');
		if (!depth)
			break;
	}
	return close;
}

/* A template's instance has one, which ends at the first space outside any brackets. */
static const char *after_return_type(const char *name)
{
	const char *start = name;
	int depth = 0;

	for (const char *at = name; *at; at++) {
		if (!depth && strncmp(at, OPERATOR, strlen(OPERATOR)) == 0)
			break;
		depth += (strchr("<({", *at) != NULL) - (strchr(">)}", *at) != NULL);
		if (!depth && *at == ' ' && strncmp(at, " const::", strlen(" const::")) != 0)
			start = at + 1;
	}
	return start;
}

char *function_name(const char *symbol)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	/* A compiler's copy of a function has a suffix, as in f.constprop.0, and a version an @. */
	char *plain = xstrndup(symbol, strcspn(symbol, ".@"));

	pthread_once(&once, demangle_start);

	char *full = demangle_symbol(plain);

	if (!full)
		return plain;
	free(plain);

	char *close = strrchr(full, ')');

	if (close && group_start(full, close) > full)
		*group_start(full, close) = '\0';

	char *name = xstrdup(after_return_type(full));

	free(full);
	if (strlen(name) > LONGEST_NAME)
		demangle_shorten(name);
	return name;
}

bool matches_any(const char *text, const char *const *patterns, size_t count)
{
	while (count && fnmatch(patterns[count - 1], text, 0) != 0)
		count--;
	return count != 0;
}
