/* Tells whether a location lies under one of the user's paths. */
#include "capture/format/own_code.h"

#include <string.h>

static bool is_under(const char *file, const char *path, size_t length)
{
	while (length && path[length - 1] == '/')
		length--;
	return file && strncmp(file, path, length) == 0 && (!file[length] || file[length] == '/');
}

uint32_t own_code_flags(const struct gpuprof_location *location, const char *paths)
{
	const char *file = location->file ? location->file : location->module;
	bool own = false;

	if (!paths || location->flags & GPUPROF_LOCATION_GENERATED)
		return location->flags;
	for (size_t length = 0; *paths && !own; paths += length + (paths[length] == ':')) {
		length = strcspn(paths, ":");
		own = is_under(file, paths, length);
	}
	return own ? location->flags | GPUPROF_LOCATION_OWN
		   : location->flags & ~GPUPROF_LOCATION_OWN;
}
