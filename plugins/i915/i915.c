/* Small helpers of the i915 backend: faults, sysfs text and labels. */
#include "i915.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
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

uint32_t counter_label(const struct gpuprof_recorder *recorder, const char *stem,
		       const char *suffix, const char *unit)
{
	char name[2 * NAME_SIZE];

	snprintf(name, sizeof(name), "%s%s", stem, suffix);
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return recorder->counter_label(BACKEND, name, unit);
}
