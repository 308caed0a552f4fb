#include "i915.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

void fault_describe(struct fault *fault, const char *format, ...)
{
	const int saved = errno;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(fault->text, sizeof(fault->text), format, arguments);
	va_end(arguments);
	errno = saved;
}

static int64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

int64_t now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

int64_t processor_ns(void)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

void sleep_ns(int64_t ns)
{
	struct timespec left = {ns / NS_PER_S, ns % NS_PER_S};

	TEMP_FAILURE_RETRY(nanosleep(&left, &left));
}

ssize_t read_text(char *text, size_t size, const char *path_format, ...)
{
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, path_format);
	vsnprintf(path, sizeof(path), path_format, arguments);
	va_end(arguments);
	*text = '\0';

	const int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return -errno;

	const ssize_t got = read(fd, text, size - 1);
	const int error = errno;

	close(fd);
	text[MAX(got, 0)] = '\0';
	return got < 0 ? -error : got;
}

bool take_number(const char **text, uint64_t *number)
{
	const bool hex = strncasecmp(*text, "0x", 2) == 0 && isxdigit((unsigned char)(*text)[2]);
	char *end = NULL;

	if (!isdigit((unsigned char)**text))
		return false;
	errno = 0;
	*number = strtoull(*text, &end, hex ? 16 : 10);
	*text = end;
	return errno == 0;
}

void *grow(void *array, size_t count, size_t item_size)
{
	/* The room is the next power of two. */
	if (!(count & (count - 1)))
		array = reallocarray(array, count ? 2 * count : 1, item_size);
	if (!array) {
		fputs("gpuprof: " BACKEND ": out of memory\n", stderr);
		exit(EXIT_FAILURE);
	}
	memset((char *)array + count * item_size, 0, item_size);
	return array;
}

uint32_t counter_label(const struct gpuprof_recorder *recorder, const char *stem,
		       const char *suffix, const char *unit)
{
	char name[2 * NAME_SIZE];

	snprintf(name, sizeof(name), "%s%s", stem, suffix);
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return recorder->counter_label(BACKEND, name, unit);
}
