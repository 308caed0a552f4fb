/* NCCL loads one profiler plugin. This looks for one of the user's, which then keeps its place. */
#include "host/text.h"
#include "trace.h"

#include <stdio.h>
#include <unistd.h>

#define DEFAULT_PLUGIN "libnccl-profiler.so"
#define SYSTEM_FOLDERS \
	"/usr/local/lib:/usr/lib:/usr/lib64:/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu"

static bool names_plugin(const char *path)
{
	FILE *file = path ? fopen(path, "re") : NULL;
	char line[4096];
	bool found = false;

	while (file && !found && fgets(line, sizeof(line), file))
		found = strncmp(line, NCCL_VARIABLE "=", strlen(NCCL_VARIABLE "=")) == 0;
	if (file)
		fclose(file);
	return found;
}

static bool holds_plugin(const char *search_path)
{
	string_vec folders = {0};
	bool found = false;

	text_split(search_path ? search_path : "", ":", &folders);
	vec_each (folder, &folders) {
		char *path = xprintf("%s/" DEFAULT_PLUGIN, *folder);

		found |= access(path, R_OK) == 0;
		free(path);
	}
	strings_free(&folders);
	return found;
}

bool nccl_has_rival(void)
{
	char *own = getenv("HOME") ? xprintf("%s/.nccl.conf", getenv("HOME")) : NULL;
	const char *named = getenv("NCCL_CONF_FILE");
	const bool found = names_plugin(named && *named ? named : own) ||
			   names_plugin("/etc/nccl.conf") ||
			   holds_plugin(getenv("LD_LIBRARY_PATH")) || holds_plugin(SYSTEM_FOLDERS);

	free(own);
	return found;
}
