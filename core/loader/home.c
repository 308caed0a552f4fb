/* Finds the recorder, the plugins and the system's configuration. */
#include "loader/home.h"

#include "base/file.h"
#include "paths.h"

#include <unistd.h>

#define RECORDER_FILE "libgpuprof-recorder.so"

/* `relative` from the executable's folder if that exists, or else as configured. */
static char *installed(const char *folder, const char *relative, const char *configured)
{
	char *path = path_absolute(folder, relative);
	char *real = realpath(path, NULL);

	free(path);
	return real ? real : xstrdup(configured);
}

void home_find(struct home *home)
{
	char *executable = realpath("/proc/self/exe", NULL);
	char *folder = path_folder(executable ? executable : "/");

	home->recorder = path_absolute(folder, "lib/" LIBTOOL_FOLDER "/" RECORDER_FILE);
	if (access(home->recorder, F_OK) == 0) {
		home->plugins = path_absolute(folder, "plugins/" LIBTOOL_FOLDER);
		home->system_config = xstrdup(SYSTEM_CONFIG);
	} else {
		char *library = installed(folder, LIBRARY_FOLDER_FROM_BIN, LIBRARY_FOLDER);

		free(home->recorder);
		home->recorder = path_absolute(library, RECORDER_FILE);
		home->plugins = path_absolute(library, "plugins");
		home->system_config = installed(folder, SYSTEM_CONFIG_FROM_BIN, SYSTEM_CONFIG);
		free(library);
	}
	free(folder);
	free(executable);
}

void home_free(struct home *home)
{
	free(home->recorder);
	free(home->plugins);
	free(home->system_config);
}
