/* The model's folder, files and clock. */
#include "model.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

const char *model_root(void)
{
	const char *root = getenv("I915_MODEL");

	return root ? root : "/nonexistent";
}

char *model_path(char path[PATH_MAX], const char *format, ...)
{
	char *end = stpcpy(path, model_root());
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(end, (size_t)(path + PATH_MAX - end), format, arguments);
	va_end(arguments);
	return path;
}

int64_t model_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

bool settings_load(struct settings *settings, const char *path)
{
	const int fd = openat(AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
	const ssize_t got = pread(fd, settings->text + 1, sizeof(settings->text) - 2, 0);

	settings->text[0] = '\n';
	settings->text[got > 0 ? got + 1 : 1] = '\0';
	REAL(close)(fd);
	return got > 0;
}

bool settings_of_link(struct settings *settings, const char *link)
{
	char target[PATH_MAX] = "", nodes[PATH_MAX];

	model_path(nodes, "/dev/dri/");
	return readlinkat(AT_FDCWD, link, target, sizeof(target) - 1) > 0 &&
	       strncmp(target, nodes, strlen(nodes)) == 0 && settings_load(settings, target);
}

const char *setting_text(const struct settings *settings, const char *key, char value[64])
{
	char start[64];
	const int length = snprintf(start, sizeof(start), "\n%s=", key);
	const char *line = strstr(settings->text, start);

	*value = '\0';
	if (line)
		snprintf(value, 64, "%.*s", (int)strcspn(line + length, "\n"), line + length);
	return value;
}

int64_t setting(const struct settings *settings, const char *key, int64_t fallback)
{
	char value[64];

	return *setting_text(settings, key, value) ? strtoll(value, NULL, 0) : fallback;
}

int64_t sysctl_value(const char *name)
{
	char path[PATH_MAX];
	struct settings file;

	settings_load(&file, model_path(path, "/proc/sys/%s", name));
	return strtoll(file.text, NULL, 10);
}

bool model_is_admin(void)
{
	char path[PATH_MAX];

	return access(model_path(path, "/CAP_SYS_ADMIN"), F_OK) == 0;
}

bool model_capable(void)
{
	char path[PATH_MAX];

	return access(model_path(path, "/CAP_PERFMON"), F_OK) == 0 || model_is_admin();
}

void journal(const char *format, ...)
{
	char path[PATH_MAX];
	FILE *file = fopen(model_path(path, "/journal"), "ae");
	va_list arguments;

	if (!file)
		abort();
	va_start(arguments, format);
	vfprintf(file, format, arguments);
	va_end(arguments);
	fputc('\n', file);
	fclose(file);
}
