/* Names a location by the best that is known of it. */
#include "host/places.h"

#include <inttypes.h>

char *location_place(const struct gpuprof_location *location)
{
	const char *file = location->file ? location->file : location->module;
	const char *name = file ? basename(file) : "unknown";

	if (location->file && location->line)
		return xprintf("%s:%" PRIu32, name, location->line);
	if (location->function)
		return xprintf("%s (%s)", location->function, name);
	if (location->module && location->offset)
		return xprintf("%s+0x%" PRIx64, basename(location->module), location->offset);
	return xstrdup(name);
}

char *location_title(const struct gpuprof_location *location)
{
	if (location->function && location->file && location->line)
		return xprintf("%s (%s:%" PRIu32 ")", location->function, basename(location->file),
			       location->line);
	if (location->function && !location->file && !location->module)
		return xstrdup(location->function);
	return location_place(location);
}
