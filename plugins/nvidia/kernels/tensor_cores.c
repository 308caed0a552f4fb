/* The finding no-tensor-cores: the libraries multiply in FP32 on a card that has faster ways. */
#include "findings.h"
#include "gain.h"
#include "host/units.h"
#include "names.h"

#define LEAST_SHARE 0.05

static const char *const tf32_advice[FRAMEWORKS][PRODUCTS] = {
	[PLAIN_CUDA] = {[MATRIX_PRODUCT] = "Allow TF32 with cublasSetMathMode(handle, "
					   "CUBLAS_TF32_TENSOR_OP_MATH), or use 16-bit inputs.",
			[CONVOLUTION] = "Allow TF32 with cudnnSetConvolutionMathType(convolution, "
					"CUDNN_DEFAULT_MATH), or use 16-bit inputs."},
	[PYTORCH] = {[MATRIX_PRODUCT] = "Allow TF32 with torch.set_float32_matmul_precision("
					"\"high\"), or use torch.autocast with bfloat16.",
		     [CONVOLUTION] = "Allow TF32 with torch.backends.cudnn.allow_tf32 = True, or "
				     "use torch.autocast with bfloat16."},
	[JAX] = {[MATRIX_PRODUCT] = "Leave precision and jax_default_matmul_precision at their "
				    "defaults, which allow TF32, or use jnp.bfloat16."},
	[CUPY] = {[MATRIX_PRODUCT] = "Allow TF32 by setting CUPY_TF32=1, or use float16 arrays."},
};

/* Volta and Turing have no TF32. */
static const char *const half_advice[FRAMEWORKS] = {
	[PLAIN_CUDA] = "Use __half inputs, as cublasGemmEx takes them.",
	[PYTORCH] = "Use torch.autocast with float16.",
	[JAX] = "Use jnp.float16 inputs.",
	[CUPY] = "Use float16 arrays.",
};

typedef VEC(double) speedup_vec; /* by kernel id */

static uint32_t capability(const struct kernel *kernel)
{
	const uint32_t stated = capability_of(kernel->key.device);

	return stated ? stated : names_least_capability(kernel->symbol);
}

/*
 * Three quarters of the ratio of the peaks, which is 8 for FP16 on Volta and Turing, and for TF32
 * on the data-centre cards since. The others need 16-bit inputs even to double their speed.
 */
static double expected_speedup(const struct kernel *kernel)
{
	const uint32_t own = capability(kernel);

	if (own < 70 || strstr(kernel->key.device->name, "GTX"))
		return 1;
	return own <= 80 || own / 10 == 9 || own / 10 == 10 ? 6 : 2;
}

static double speedup_of(const void *speedups, const struct kernel *kernel, double blocks)
{
	return ((const speedup_vec *)speedups)->at[kernel->id];
}

static bool choose(const struct kernels *kernels, speedup_vec *speedups)
{
	bool allowed[PRODUCTS] = {[NO_PRODUCT] = true}, any = false;

	vec_each (kernel, &kernels->all.values) {
		for (enum product product = MATRIX_PRODUCT; product < PRODUCTS; product++)
			allowed[product] |= names_show_tensor_cores(
				((const struct kernel *)*kernel)->symbol, product);
	}
	vec_each (item, &kernels->all.values) {
		const struct kernel *kernel = *item;
		const bool left = allowed[names_plain_product(kernel->symbol)] ||
				  (kernel->load.bound == BOUND_MEMORY &&
				   strcmp(kernel->load.busiest, "dram") == 0);

		any |= (*vec_add(speedups) = left ? 1 : expected_speedup(kernel)) > 1;
	}
	return any;
}

static void report(const struct kernels *kernels, const struct gpuprof_analysis *analysis,
		   struct gain *gain)
{
	const enum product product = names_plain_product(gain->worst->symbol);
	const enum framework framework = names_framework(kernels, gain->finding.stack);
	const char *const *advice = tf32_advice[framework];
	char *text = xprintf(
		"%s in FP32 take %.0f%% of the kernel time (%s launches of %s on "
		"average) and use no tensor cores, which could be about %.0f times as fast.",
		product == CONVOLUTION ? "Convolutions" : "Matrix products",
		100.0 * (double)gain->total_ns / (double)gain->kernel_ns,
		figure_count(gain->launches).text,
		figure_time((double)gain->total_ns / (double)gain->launches).text,
		expected_speedup(gain->worst));

	gain->finding.id = "no-tensor-cores";
	gain->finding.text = text;
	gain->finding.advice = capability(gain->worst) < 80
				       ? half_advice[framework]
				       : advice[advice[product] ? product : MATRIX_PRODUCT];
	analysis->add_finding(analysis, &gain->finding);
	free(text);
}

void tensor_cores_find(struct kernels *kernels, const struct gpuprof_analysis *analysis)
{
	speedup_vec speedups = {0};
	struct gain gain = {0};

	if (choose(kernels, &speedups))
		gain = gain_measure(kernels, analysis, speedup_of, &speedups, false);
	if (gain.worst && gain.share >= LEAST_SHARE && gain.finding.cost_ns >= LEAST_COST_NS)
		report(kernels, analysis, &gain);
	vec_free(&speedups);
}
