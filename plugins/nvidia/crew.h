/* Runs several sources in the backend's one sampler, so that none waits for another's queries. */
#ifndef NVIDIA_CREW_H
#define NVIDIA_CREW_H

#include "source.h"

/* A host that keeps the cause of a source's failure, where the core's would keep one for all. */
struct own_host {
	struct gpuprof_host public;
	const struct gpuprof_host *real;
	char failure[1024];
};

const struct gpuprof_host *own_host_init(struct own_host *host, const struct gpuprof_host *real);
const char *own_host_failure(const struct own_host *host, int status);

/* A source that fails becomes a warning, unless it was asked for and no other is running. */
int crew_sample(const struct gpuprof_host *host, const struct gpuprof_sampling *sampling,
		const struct source *const *sources, size_t count);

#endif
