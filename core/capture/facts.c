#include "capture/facts.h"

#include "capture/format.h"

void facts_add(byte_vec *facts, const char *key, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *value = xvprintf(format, arguments);
	va_end(arguments);
	bytes_add(facts, key, strlen(key));
	bytes_add(facts, "=", 1);
	bytes_add(facts, value, strlen(value) + 1);
	free(value);
}

const char *facts_next(const byte_vec *facts, const char *key, const char *after)
{
	if (!facts->count || facts->at[facts->count - 1] != '\0')
		return NULL;

	const char *end = (const char *)facts->at + facts->count;
	const size_t length = strlen(key);

	for (const char *at = after ? after + strlen(after) + 1 : (const char *)facts->at; at < end;
	     at += strlen(at) + 1) {
		if (strncmp(at, key, length) == 0 && at[length] == '=')
			return at + length + 1;
	}
	return NULL;
}

const char *facts_text(const byte_vec *facts, const char *key, const char *fallback)
{
	const char *value = facts_next(facts, key, NULL);

	return value ? value : fallback;
}

int64_t facts_number(const byte_vec *facts, const char *key, int64_t fallback)
{
	const char *value = facts_next(facts, key, NULL);
	const int64_t number = value ? strtoll(value, NULL, 10) : fallback;

	return number > -TIME_LIMIT && number < TIME_LIMIT ? number : fallback;
}

void facts_list(const byte_vec *facts, const char *key, string_vec *values)
{
	for (const char *value = NULL; (value = facts_next(facts, key, value));)
		strings_add(values, xstrdup(value));
}
