/* Samples the signals that the settings choose, as counters. */
#ifndef PCOUNTER_SAMPLER_H
#define PCOUNTER_SAMPLER_H

#include <gpuprof/backend.h>

/* Reads the card's id, which the names depend on, and writes nothing. */
int pcounter_check(const struct gpuprof_host *host);
int pcounter_sample(const struct gpuprof_host *host, const struct gpuprof_sampling *sampling);

#endif
