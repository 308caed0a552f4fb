/* What the names of kernels, and stacks, tell about whose code a kernel is and what it does. */
#ifndef NVIDIA_KERNELS_NAMES_H
#define NVIDIA_KERNELS_NAMES_H

#include "kernels.h"

enum product {
	NO_PRODUCT,
	MATRIX_PRODUCT,
	CONVOLUTION,
	PRODUCTS,
};

enum framework {
	PLAIN_CUDA,
	PYTORCH,
	JAX,
	CUPY,
	FRAMEWORKS,
};

/* Of a library's kernel that multiplies in FP32, on the ordinary cores. */
enum product names_plain_product(const char *symbol);
/* Of a library's kernel which shows that tensor cores are allowed for FP32 data of that kind. */
bool names_show_tensor_cores(const char *symbol, enum product product);
/* The least compute capability that can run it, as in 80; 0 if its name does not say. */
uint32_t names_least_capability(const char *symbol);
/* A library or a compiler chose its launch, so the user cannot. */
bool names_is_library(const char *symbol);
/* It does a kind of work that is best done in large tiles, with few warps. */
bool names_is_tiled(const char *symbol);
/* By the stack, which may be NULL, or else by the run's kernels. */
enum framework names_framework(const struct kernels *kernels, const struct gpuprof_stack *stack);

#endif
