/* What the program's environment gains, as the backends ask through struct gpuprof_launch. */
#ifndef RUN_ENVIRONMENT_H
#define RUN_ENVIRONMENT_H

#include "loader/registry.h"

struct environment {
	string_vec changes; /* "NAME=value"; later ones win */
	string_vec for_samplers; /* what the recorder alone needs */
	plugin_vec probed; /* the backends that put something into it */
};

/* `backends` is NULL when there is no program. Returns 0, or -1 after saying why. */
int environment_prepare(struct environment *environment, const char *recorder,
			const char *spool_folder, const plugin_vec *backends, bool has_gaps);
/* For a child process. */
void environment_apply(const string_vec *changes);
void environment_free(struct environment *environment);

#endif
