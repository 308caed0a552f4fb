/* libpciaccess lists the bus with scandir, which umockdev 0.17 leaves looking at the real /sys. */
#include <dirent.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((visibility("default"))) int
scandir(const char *path, struct dirent ***entries, int (*filter)(const struct dirent *),
	int (*compare)(const struct dirent **, const struct dirent **))
{
	__typeof__(scandir) *const next = (__typeof__(scandir) *)dlsym(RTLD_NEXT, "scandir");
	const char *root = getenv("UMOCKDEV_DIR");
	char moved[PATH_MAX];

	snprintf(moved, sizeof(moved), "%s%s", root && !strncmp(path, "/sys/", 5) ? root : "",
		 path);
	return next(moved, entries, filter, compare);
}
