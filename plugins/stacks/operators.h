/* The table `operators`. */
#ifndef STACKS_OPERATORS_H
#define STACKS_OPERATORS_H

#include <gpuprof/analyser.h>

extern const struct gpuprof_analyser operators_analyser;

#endif
