/* Labels for the calls and commands of CUDA and HIP, as the nvidia backend would give them. */
#ifndef IMPORTERS_GPU_H
#define IMPORTERS_GPU_H

#include "draft.h"

uint32_t gpu_call_label(const struct gpuprof_import *import, const char *name);
/* `name` is demangled. NCCL's and RCCL's kernels are collectives. */
uint32_t gpu_kernel_label(const struct gpuprof_import *import, const char *name);
/* "AllReduce" of "all_reduce" or "ncclAllReduce"; NULL if it names no collective. */
const char *gpu_collective_operation(const char *name);
/* Is a rank's input as large as its output? Others' sizes depend on the number of ranks. */
bool gpu_collective_keeps_size(const char *operation);

#endif
