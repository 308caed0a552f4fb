/* Runs each sampler in a child process, where a crash or a hang costs nothing else. */
#ifndef RUN_SAMPLERS_H
#define RUN_SAMPLERS_H

#include "loader/registry.h"

#include <sys/types.h>

struct sampler {
	struct plugin *plugin;
	const struct gpuprof_sampler *public;
	char *name; /* the backend's, and its own */
	char *refusal; /* why it cannot run, or NULL */
	pid_t pid;
	int channel;
	bool ended;
};

struct samplers {
	struct session *session; /* set before they start */
	VEC(struct sampler) all;
	string_vec warnings;
};

/* Returns when each has set up, ended, or taken too long: 0, or -1 if a required one cannot run. */
int samplers_start(struct samplers *samplers, const plugin_vec *backends,
		   const string_vec *environment, pid_t program);
/* Takes note of a child that has ended, if it was a sampler. */
void samplers_reaped(struct samplers *samplers, pid_t pid, int wait_status);
/* Whether any has set up, or may yet, and has not ended. */
bool samplers_working(const struct samplers *samplers);
void samplers_stop(struct samplers *samplers);
void samplers_free(struct samplers *samplers);

#endif
