/* A host that keeps the cause of a failure to itself, so that a source can be tried quietly. */
#ifndef NVIDIA_OWN_HOST_H
#define NVIDIA_OWN_HOST_H

#include "source.h"

struct own_host {
	struct gpuprof_host public;
	const struct gpuprof_host *real;
	char failure[1024];
};

const struct gpuprof_host *own_host_init(struct own_host *host, const struct gpuprof_host *real);
const char *own_host_failure(const struct own_host *host, int status);

#endif
