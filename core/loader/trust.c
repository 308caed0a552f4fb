/* Checks who can write to a file and to the folders above it. */
#include "loader/trust.h"

#include "host/memory.h"

#include <stdbool.h>
#include <sys/stat.h>

static bool is_inside(const char *path, const char *folder)
{
	const size_t length = strlen(folder);

	return path && strncmp(path, folder, length) == 0 && path[length] == '/';
}

/*
 * Above the plugin's own folder, a sticky one such as /tmp does no harm, since nobody can rename
 * what is another's. Nor does one that holds gpuprof too: whoever runs it has trusted that one.
 */
char *trust_open_to_all(const char *path)
{
	char *place = realpath(path, NULL), *self = realpath("/proc/self/exe", NULL);
	bool above = false, open = false;

	for (struct stat info; place && *place && stat(place, &info) == 0;) {
		open = (info.st_mode & S_IWOTH) &&
		       !(above && ((info.st_mode & S_ISVTX) || is_inside(self, place)));
		if (open)
			break;
		above = S_ISDIR(info.st_mode);
		*strrchr(place, '/') = '\0';
	}
	free(self);
	if (open)
		return place;
	free(place);
	return NULL;
}
