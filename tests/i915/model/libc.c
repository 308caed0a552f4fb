/* The calls that the model stands in for. No path of a real GPU gets through. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#include "model.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define DRM_MAJOR 226
#define MOVED(path) moved(path, (char[PATH_MAX]){0})

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

static const char *moved(const char *path, char buffer[PATH_MAX])
{
	static const char *const ours[] = {
		"/dev/dri",	      "/sys/dev/char/226:",
		"/sys/devices/model", "/sys/bus/event_source/devices/i915",
		"/proc/sys/dev/i915", "/proc/sys/kernel/perf_event_paranoid"};

	for (size_t i = 0; i < LENGTH(ours); i++) {
		if (starts_with(path, ours[i]))
			return model_path(buffer, "%s", path);
	}
	return path;
}

static const char *moved_back(const char *path)
{
	return starts_with(path, model_root()) ? path + strlen(model_root()) : path;
}

static bool is_node(const char *path, struct settings *gpu)
{
	return starts_with(path, "/dev/dri/") && settings_load(gpu, MOVED(path));
}

static ssize_t with_errno(ssize_t result)
{
	if (result < 0)
		errno = (int)-result;
	return MAX(result, -1);
}

static int open_node(const char *path, int flags, const struct settings *gpu)
{
	const int64_t error =
		setting(gpu, strstr(path, "render") ? "render_errno" : "primary_errno", 0);

	if (error)
		return (int)with_errno(-error);
	journal("node %s", path);

	const int fd = openat(AT_FDCWD, MOVED(path), flags);

	client_start(fd);
	return fd;
}

EXPORT int open(const char *path, int flags, ...)
{
	const int fdinfo = client_fdinfo(path);
	struct settings gpu;
	va_list arguments;

	va_start(arguments, flags);
	const mode_t mode = flags & (O_CREAT | O_TMPFILE) ? va_arg(arguments, mode_t) : 0;
	va_end(arguments);
	if (fdinfo >= 0)
		return fdinfo;
	if (is_node(path, &gpu))
		return open_node(path, flags, &gpu);
	return openat(AT_FDCWD, MOVED(path), flags | O_LARGEFILE, mode);
}

EXPORT int open64(const char *path, int flags, ...) __attribute__((alias("open")));

EXPORT FILE *fopen(const char *path, const char *mode)
{
	return REAL(fopen64)(MOVED(path), mode);
}

EXPORT FILE *fopen64(const char *path, const char *mode) __attribute__((alias("fopen")));

EXPORT DIR *opendir(const char *path)
{
	struct settings machine;
	char file[PATH_MAX];

	/* As for a process of another user. */
	if (starts_with(path, "/proc/") && settings_load(&machine, model_path(file, "/hidden")) &&
	    strcmp(machine.text + 1, path) == 0) {
		errno = EACCES;
		return NULL;
	}
	return REAL(opendir)(MOVED(path));
}

EXPORT int scandir(const char *path, struct dirent ***entries, int (*wanted)(const struct dirent *),
		   int (*compare)(const struct dirent **, const struct dirent **))
{
	return scandirat(AT_FDCWD, MOVED(path), entries, wanted, compare);
}

EXPORT int access(const char *path, int mode)
{
	return faccessat(AT_FDCWD, MOVED(path), mode, 0);
}

static int as_device(int status, const char *path, mode_t *mode, dev_t *device)
{
	struct settings gpu;

	if (!status && is_node(path, &gpu)) {
		*mode = S_IFCHR | 0660;
		*device = makedev(DRM_MAJOR,
				  (unsigned)strtoul(strpbrk(path, "0123456789"), NULL, 10));
	}
	return status;
}

EXPORT int stat(const char *path, struct stat *info)
{
	return as_device(fstatat(AT_FDCWD, MOVED(path), info, 0), path, &info->st_mode,
			 &info->st_rdev);
}

EXPORT int stat64(const char *path, struct stat64 *info)
{
	return as_device(fstatat64(AT_FDCWD, MOVED(path), info, 0), path, &info->st_mode,
			 &info->st_rdev);
}

EXPORT ssize_t readlink(const char *path, char *buffer, size_t size)
{
	char target[PATH_MAX] = "";

	if (readlinkat(AT_FDCWD, MOVED(path), target, sizeof(target) - 1) < 0)
		return -1;

	/* The clients of a real GPU are none of the model's. */
	const char *shown = starts_with(target, "/dev/dri/") ? "/dev/null" : moved_back(target);

	size = strnlen(shown, size);
	memcpy(buffer, shown, size);
	return (ssize_t)size;
}

EXPORT char *realpath(const char *path, char *buffer)
{
	char *whole = REAL(realpath)(MOVED(path), buffer);

	if (whole)
		memmove(whole, moved_back(whole), strlen(moved_back(whole)) + 1);
	return whole;
}

/* What a fortified libdrm calls. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
EXPORT char *__realpath_chk(const char *path, char *buffer, size_t size);

char *__realpath_chk(const char *path, char *buffer, size_t size)
{
	return realpath(path, buffer);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

EXPORT int ioctl(int fd, unsigned long request, ...)
{
	struct settings gpu;
	char link[32];
	va_list arguments;

	va_start(arguments, request);
	void *argument = va_arg(arguments, void *);
	va_end(arguments);
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (_IOC_TYPE(request) == 'd' && settings_of_link(&gpu, link))
		return (int)with_errno(drm_ioctl(&gpu, request, argument));
	return REAL(ioctl)(fd, request, argument);
}

EXPORT ssize_t read(int fd, void *buffer, size_t size)
{
	if (unit_owns(fd))
		return with_errno(unit_read(buffer, size));
	if (pmu_owns(fd))
		return with_errno(pmu_read(fd, buffer, size));
	return REAL(read)(fd, buffer, size);
}

EXPORT int close(int fd)
{
	if (unit_owns(fd))
		unit_stop();
	pmu_forget(fd);
	return REAL(close)(fd);
}

/* It takes six words whatever the call has, as libc's own does. */
__attribute__((no_sanitize("address"))) EXPORT long syscall(long number, ...)
{
	va_list arguments;
	long words[6];

	va_start(arguments, number);
	for (size_t i = 0; i < LENGTH(words); i++)
		words[i] = va_arg(arguments, long);
	va_end(arguments);
	if (number == SYS_perf_event_open)
		return with_errno(pmu_event_open((const void *)words[0], (pid_t)words[1],
						 (int)words[2], (int)words[3],
						 (unsigned long)words[4]));
	return REAL(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
