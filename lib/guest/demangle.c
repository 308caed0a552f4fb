/* Demangles through the C++ runtime, and shortens the result. */
#include "guest/demangle.h"

#include <ctype.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

#define LONG_NAME 48
#define LONGEST_NAME 100

static char *(*demangle)(const char *symbol, char *buffer, size_t *size, int *status);

void demangle_start(void)
{
	void *runtime = dlopen("libstdc++.so.6", RTLD_NOW | RTLD_LOCAL);

	demangle = runtime ? dlsym(runtime, "__cxa_demangle") : NULL;
	dlerror();
}

char *demangle_symbol(const char *symbol)
{
	int status = 0;

	return demangle && strncmp(symbol, "_Z", 2) == 0 ? demangle(symbol, NULL, NULL, &status)
							 : NULL;
}

static void cut(char *from, const char *to)
{
	memmove(from, to, strlen(to) + 1);
}

static void drop_all(char *name, const char *text)
{
	for (char *at = name; (at = strstr(at, text));)
		cut(at, at + strlen(text));
}

/* Just past the bracket that closes the one at `open`; the end, if there is none. */
static char *skip_group(char *open, char close)
{
	char *at = open;
	int depth = 0;

	do
		depth += (*at == *open) - (*at == close);
	while (*++at && depth);
	return at;
}

/* A kernel's parameters are its last group in round brackets, and it returns void. */
static void drop_signature(char *name)
{
	for (char *at = name; (at = strchr(at, '('));) {
		char *end = skip_group(at, ')');

		if (!*end)
			*at = '\0';
		at = end;
	}
	if (strncmp(name, "void ", 5) == 0)
		cut(name, name + 5);
}

/* "f(int)::{lambda()#3}::operator()() const::{lambda(float)#1}" becomes "f". */
static void drop_lambdas(char *name)
{
	drop_all(name, "::operator()");
	for (char *at = name; (at = strstr(at, "::{"));)
		cut(at, skip_group(at + 2, '}'));
	for (char *at = name; (at = strchr(at, '('));) {
		const char *end = skip_group(at, ')');

		cut(at, strncmp(end, " const", 6) == 0 ? end + 6 : end);
	}
}

static bool is_word(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

static void drop_namespaces(char *name)
{
	for (char *at = name; (at = strstr(at, "::"));) {
		char *word = at;

		while (word > name && is_word(word[-1]))
			word--;
		if (word < at)
			cut(word, at + 2);
		at = word < at ? word : at + 2;
	}
}

static int deepest_arguments(const char *name)
{
	int depth = 0, deepest = 0;

	for (const char *at = name; *at; at++) {
		depth += (*at == '<') - (*at == '>');
		if (*at == '<' && at[1] != '>' && depth > deepest)
			deepest = depth;
	}
	return deepest;
}

/* Leaves "<>" of each list of arguments at that depth. */
static void drop_arguments(char *name, int level)
{
	int depth = 0;

	for (char *at = name; *at; at++) {
		depth += (*at == '<') - (*at == '>');
		if (*at == '<' && depth == level && at[1])
			cut(at + 1, skip_group(at, '>') - 1);
	}
}

void demangle_shorten(char *name)
{
	drop_all(name, "(anonymous namespace)::");
	drop_signature(name);
	if (strlen(name) > LONG_NAME) {
		drop_lambdas(name);
		drop_namespaces(name);
	}
	for (int level = deepest_arguments(name); level && strlen(name) > LONGEST_NAME; level--)
		drop_arguments(name, level);
	for (char *at = name; (at = strstr(at, " >"));)
		cut(at, at + 1);
}
