/* The backend is several sources, each usable without the others. plugin.c lists them. */
#ifndef NVIDIA_SOURCE_H
#define NVIDIA_SOURCE_H

#include <gpuprof/backend.h>

#define BACKEND "nvidia"
#define CATEGORY_DRIVER "driver"

/* The callbacks are those of struct gpuprof_backend. All but `wanted` are optional. */
struct source {
	const char *name; /* for messages */
	/* It is off unless the settings ask for it, so a failed check stops the run. */
	bool on_request;
	bool (*wanted)(const struct gpuprof_host *host);

	/* These three are called only if it is wanted. `sample` has a process to itself. */
	int (*check)(const struct gpuprof_host *host);
	int (*prepare)(const struct gpuprof_host *host, const struct gpuprof_launch *launch);
	int (*sample)(const struct gpuprof_host *host, const struct gpuprof_sampling *sampling);

	int (*list_devices)(const struct gpuprof_host *host, const struct gpuprof_survey *survey);
	int (*doctor)(const struct gpuprof_host *host, const struct gpuprof_survey *survey);

	const char *const *verbs; /* those that `command` takes; ends with NULL */
	int (*command)(const struct gpuprof_host *host, int argc, char **argv);
};

#endif
