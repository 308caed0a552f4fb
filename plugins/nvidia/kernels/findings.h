/* The findings about kernels and their memory, each in the file of its name. */
#ifndef NVIDIA_KERNELS_FINDINGS_H
#define NVIDIA_KERNELS_FINDINGS_H

#include "kernels.h"

/* As for the core's findings. */
#define LEAST_COST_NS 100000

void tensor_cores_find(struct kernels *kernels, const struct gpuprof_analysis *analysis);
void low_occupancy_find(struct kernels *kernels, const struct gpuprof_analysis *analysis);
void page_migration_find(struct kernels *kernels, const struct gpuprof_analysis *analysis);

#endif
