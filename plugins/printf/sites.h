/* The analyser that makes the table `sites`. */
#ifndef PRINTF_SITES_H
#define PRINTF_SITES_H

#include <gpuprof/analyser.h>

extern const struct gpuprof_analyser sites_analyser;

#endif
