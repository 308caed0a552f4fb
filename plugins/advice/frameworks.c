/* Recognises a framework by the files in the launches' stacks, or else by its kernels' names. */
#include "frameworks.h"

#include "host/memory.h"
#include "host/tables.h"

#include <fnmatch.h>

/* Globs. The lists end with NULL. An environment's folder is often named after a framework. */
static const struct {
	const char *files[3], *kernels[7], *range, *backend;
} signs[FRAMEWORKS] = {
	[LIGHTNING] = {{"*/lightning/pytorch/*", "*/pytorch_lightning/*"}},
	[GENERATE] = {{"*/transformers/generation/*"}},
	[TRITON] = {{"*/triton/runtime/autotuner.py"}},
	[PYTORCH] = {{"*-packages/torch/*", "torch/*"},
		     {"*elementwise_kernel<*", "*at::native::*", "multi_tensor_apply_kernel*",
		      "reduce_kernel<*", "triton_???_fused*", "CatArrayBatchedCopy*"}},
	[JAX] = {{"*-packages/jax/*", "*/jax_plugins/*"}, .range = "*XlaModule*"},
	[CUPY] = {{"*-packages/cupy/*", "*/cupy_backends/*"}, {"cupy_*"}},
	[PYOPENCL] = {{"*/pyopencl/*"}},
	[CUDA] = {.backend = "nvidia"},
	[OPENCL] = {.backend = "opencl"},
};

struct census {
	VEC(uint32_t) frames; /* by id: a bit for each framework in it or its callers */
	int64_t by_stack[FRAMEWORKS], by_name[FRAMEWORKS], kernels;
	uint32_t by_range;
};

static bool matches(const char *const *globs, const struct gpuprof_cell *text)
{
	for (; *globs && text->present; globs++) {
		if (fnmatch(*globs, text->as.text, 0) == 0)
			return true;
	}
	return false;
}

/* A caller's row comes before its callees'. */
static int take_frame(void *context, const struct gpuprof_cell *row)
{
	struct census *census = context;
	uint32_t bits = row[1].present ? *vec_slot(&census->frames, row[1].as.integer) : 0;

	for (size_t i = 0; i < FRAMEWORKS; i++) {
		if (bits >> i & 1 || matches(signs[i].files, &row[2]) ||
		    matches(signs[i].files, &row[3])) {
			bits |= 1U << i;
			census->by_stack[i] += row[4].as.integer;
		}
	}
	*vec_slot(&census->frames, row[0].as.integer) = bits;
	return 0;
}

static int take_name(void *context, const struct gpuprof_cell *row)
{
	struct census *census = context;
	const bool kernel = strcmp(row[1].as.text, GPUPROF_CATEGORY_KERNEL) == 0;

	census->kernels += kernel ? row[3].as.integer : 0;
	for (size_t i = 0; i < FRAMEWORKS; i++) {
		if (kernel && (matches(signs[i].kernels, &row[0]) ||
			       matches((const char *[]){signs[i].backend, NULL}, &row[2])))
			census->by_name[i] += row[3].as.integer;
		if (!kernel && matches((const char *[]){signs[i].range, NULL}, &row[0]))
			census->by_range |= 1U << i;
	}
	return 0;
}

uint32_t frameworks_of(const struct gpuprof_report *report)
{
	struct census census = {0};

	table_read(report, "frames",
		   (const char *[]){"id", "caller", "file", "module", "launches", NULL}, take_frame,
		   &census);
	table_read(report, "tally", (const char *[]){"name", "category", "backend", "count", NULL},
		   take_name, &census);
	vec_free(&census.frames);

	uint32_t bits = census.by_range;

	for (size_t i = 0; i < FRAMEWORKS; i++)
		bits |= (uint32_t)(MAX(census.by_stack[i], census.by_name[i]) * 5 > census.kernels)
			<< i;
	return bits;
}
