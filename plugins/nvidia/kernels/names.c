/* Patterns of the symbols that NVIDIA's libraries and the frameworks give their kernels. */
#include "names.h"

#include <fnmatch.h>

#define ANY_OF(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool contains(const char *text, const char *const *parts)
{
	for (; text && *parts; parts++) {
		if (strcasestr(text, *parts))
			return true;
	}
	return false;
}

static bool starts(const char *text, const char *const *parts)
{
	for (; *parts; parts++) {
		if (strncmp(text, *parts, strlen(*parts)) == 0)
			return true;
	}
	return false;
}

static bool is_convolution(const char *symbol)
{
	return contains(symbol, ANY_OF("cudnn", "convolve", "fprop", "dgrad", "wgrad"));
}

static bool uses_tensor_cores(const char *symbol)
{
	return contains(symbol, ANY_OF("tf32", "tensorop", "s1688", "s16816", "s884", "tensor16x8",
				       "f16f16", "bf16bf16"));
}

enum product names_plain_product(const char *symbol)
{
	/* Not any "sgemm": of a kernel that a user named so, nothing is known. */
	if (uses_tensor_cores(symbol) ||
	    !contains(symbol,
		      ANY_OF("gemm_f32f32_f32f32", "gemm_indexed_f32f32_f32f32", "simt_sgemm",
			     "simt_sfprop", "simt_sdgrad", "simt_swgrad", "ampere_sgemm",
			     "turing_sgemm", "volta_sgemm", "ampere_scudnn", "volta_scudnn",
			     "sgemm_largek_lds", "magma_sgemmEx", "convolve_sgemmIf",
			     "convolve_sgemm<float", "grad_engineIf", "grad_engine<float",
			     "alg0_engineIf", "alg0_engine<float", "f32f32_f32f32_f32_n")))
		return NO_PRODUCT;
	return is_convolution(symbol) ? CONVOLUTION : MATRIX_PRODUCT;
}

/*
 * cuDNN uses CUTLASS's plain kernels for some convolutions, so those do not speak for cuBLAS. And
 * it keeps some layers in FP32 whatever it is allowed, so any of its tensor kernels speaks for it.
 */
bool names_show_tensor_cores(const char *symbol, enum product product)
{
	if (product == CONVOLUTION)
		return is_convolution(symbol) && uses_tensor_cores(symbol) &&
		       !contains(symbol, ANY_OF("sdpa"));
	return !is_convolution(symbol) && contains(symbol, ANY_OF("tf32")) &&
	       contains(symbol, ANY_OF("cublas", "nvjet"));
}

uint32_t names_least_capability(const char *symbol)
{
	if (contains(symbol, ANY_OF("sm90_", "cutlass_90")))
		return 90;
	if (contains(symbol, ANY_OF("sm80_", "sm86_", "sm89_", "cutlass_80", "ampere_")))
		return 80;
	return 0;
}

static enum framework framework_of_symbol(const char *symbol)
{
	if (starts(symbol, ANY_OF("triton_poi_", "triton_red_", "triton_per_", "triton_tem_",
				  "triton_for_", "triton__")) ||
	    contains(symbol, ANY_OF("2at6native", "at::native", "at_cuda_detail", "pytorch_flash")))
		return PYTORCH;
	if (starts(symbol, ANY_OF("cupy_", "cupyx_")))
		return CUPY;
	if (starts(symbol, ANY_OF("wrapped_", "fusion_", "gemm_fusion")) ||
	    fnmatch("*_fusion?(_+([0-9]))", symbol, FNM_EXTMATCH) == 0 ||
	    contains(symbol, ANY_OF("stream_executor")))
		return JAX;
	return PLAIN_CUDA;
}

bool names_is_library(const char *symbol)
{
	return framework_of_symbol(symbol) != PLAIN_CUDA || names_plain_product(symbol) ||
	       contains(symbol,
			ANY_OF("cublas", "cudnn", "cutlass", "nvjet", "_xmma_", "nccl", "cufft",
			       "_fft", "cusparse", "cusolver", "magma", "3cub", "cub::", "thrust",
			       "fmha_", "flash", "gemv", "gemmk1", "softmax_warp", "at::", "c10",
			       "cask_", "getrf", "potrf", "_nhwc", "_nchw"));
}

bool names_is_tiled(const char *symbol)
{
	return contains(symbol, ANY_OF("gemm", "matmul", "mma", "_mm", "attn", "attention"));
}

static enum framework framework_of_location(const struct gpuprof_location *location)
{
	const char *path = location->module ? location->module : location->file;

	if (location->flags & GPUPROF_LOCATION_OWN)
		return PLAIN_CUDA;
	if (contains(path, ANY_OF("-packages/torch/", "libtorch", "torchinductor")))
		return PYTORCH;
	if (contains(path, ANY_OF("-packages/jax/", "/jaxlib/", "/jax_plugins/")))
		return JAX;
	return contains(path, ANY_OF("-packages/cupy/", "/cupyx/", "/cupy_backends/")) ? CUPY
										       : PLAIN_CUDA;
}

enum framework names_framework(const struct kernels *kernels, const struct gpuprof_stack *stack)
{
	uint64_t launches[FRAMEWORKS] = {0};
	enum framework most = PLAIN_CUDA;

	for (; stack; stack = stack->caller) {
		if ((most = framework_of_location(stack->location)))
			return most;
	}
	vec_each (item, &kernels->all.values) {
		const struct kernel *kernel = *item;
		const enum framework framework = framework_of_symbol(kernel->symbol);

		launches[framework] += framework ? kernel->count : 0;
		most = launches[framework] > launches[most] ? framework : most;
	}
	return most;
}
