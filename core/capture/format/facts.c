/* Writes and reads the "key=value" facts of a block. */
#include "capture/format/facts.h"

#include "capture/format/format.h"
#include "guest/clock.h"

#include <inttypes.h>
#include <sys/timex.h>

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

void facts_add_start(byte_vec *facts)
{
	struct timex clock = {0};
	const int state = adjtimex(&clock);

	if (state >= 0 && state != TIME_ERROR)
		facts_add(facts, "wall_clock_error_ns", "%" PRId64, (int64_t)clock.maxerror * 1000);

	const int64_t start_ns = clock_ns(), wall_clock_ns = clock_read(CLOCK_REALTIME);

	facts_add(facts, "start_ns", "%" PRId64, start_ns);
	facts_add(facts, "wall_clock_ns", "%" PRId64, wall_clock_ns);
}

const char *facts_next(const byte_vec *facts, const char *key, const char *after)
{
	if (!facts->count || facts->at[facts->count - 1] != '\0')
		return NULL;

	const char *end = (const char *)facts->at + facts->count;
	const size_t length = strlen(key);

	for (const char *at = after ? after + strlen(after) + 1 : (const char *)facts->at; at < end;
	     at += strlen(at) + 1) {
		if (*at == *key && strncmp(at, key, length) == 0 && at[length] == '=')
			return at + length + 1;
	}
	return NULL;
}

void facts_remove(byte_vec *facts, const char *key)
{
	for (const char *value; (value = facts_next(facts, key, NULL));) {
		const size_t from = (size_t)(value - (const char *)facts->at) - strlen(key) - 1;
		const size_t size = strlen((const char *)facts->at + from) + 1;

		facts->count -= size;
		memmove(facts->at + from, facts->at + from + size, facts->count - from);
	}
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
