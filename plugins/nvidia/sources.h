/* The parts that plugin.c puts together. */
#ifndef NVIDIA_SOURCES_H
#define NVIDIA_SOURCES_H

#include "source.h"

#include <gpuprof/analyser.h>

extern const struct source cuda_source, telemetry_source, counters_source, driver_source;
extern const struct gpuprof_analyser nvidia_analyser;

#endif
