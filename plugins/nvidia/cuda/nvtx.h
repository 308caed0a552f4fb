/* What nvtx.c does for NVTX's payload extension too. A NULL domain is the default one. */
#ifndef NVIDIA_CUDA_NVTX_H
#define NVIDIA_CUDA_NVTX_H

#include <stdint.h>

int nvtx_push(const char *domain, const char *message);
int nvtx_pop(const char *domain);
uint64_t nvtx_start(const char *domain, const char *message);
void nvtx_end(uint64_t id);
void nvtx_mark(const char *domain, const char *message);

#endif
