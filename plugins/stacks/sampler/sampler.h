/* The sampler of the program's threads. It sends them no signal, and never stops them. */
#ifndef STACKS_SAMPLER_SAMPLER_H
#define STACKS_SAMPLER_SAMPLER_H

#include <gpuprof/backend.h>

int sample_threads(const struct gpuprof_host *host, const struct gpuprof_sampling *sampling);

#endif
