/* The Vulkan backend, as gpuprof sees it. What runs in the program is under probe/. */
#include "backend.h"
#include "guest/macros.h"
#include "survey.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A missing loader is no obstacle: programs bring their own. */
static int check(const struct gpuprof_host *host)
{
	static const char *const files[] = {PROBE_FILE, LAYER_MANIFEST};
	char path[PATH_MAX];

	for (size_t i = 0; i < LENGTH(files); i++) {
		snprintf(path, sizeof(path), "%s/%s", host->folder, files[i]);
		if (access(path, R_OK) != 0)
			return host->fail(host, errno, "%s: %s; reinstall this plugin", path,
					  strerror(errno));
	}
	return 0;
}

/*
 * An implicit layer is nearer to the program than those that the user enables, is found whatever
 * VK_LAYER_PATH says, and needs no recent loader.
 */
static int prepare(const struct gpuprof_host *host, const struct gpuprof_launch *launch)
{
	const char *folder = launch->locate(launch, LAYER_FOLDER), *users = getenv(LAYER_VARIABLE);

	if (!folder)
		return -ENOENT;
	if (!users || !*users)
		launch->append(launch, LAYER_VARIABLE, LAYER_VARIABLE_DEFAULT);
	launch->append(launch, LAYER_VARIABLE, folder);
	return 0;
}

static const struct gpuprof_option options[] = {
	{"timing_cost", GPUPROF_OPTION_TIME, "3us", "what it costs to time a command, for --budget",
	 NULL},
};

static const struct gpuprof_backend backend = {
	.size = sizeof(backend),
	.flags = GPUPROF_BACKEND_BUDGET,
	.check = check,
	.prepare = prepare,
	.list_devices = survey_devices,
	.doctor = survey_health,
};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,
	.name = BACKEND,
	.summary = "Vulkan's submits and waits, and its dispatches, copies and render passes",
	GPUPROF_OPTIONS(options),
	.backend = &backend,
};
