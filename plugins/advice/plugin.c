/* Puts the advice of the core's findings into the terms of the program's framework. */
#include "frameworks.h"

#include "guest/macros.h"
#include "host/tables.h"

#include <gpuprof/analyser.h>
#include <string.h>

struct remedy {
	const char *id, *situation; /* no situation: any */
	enum framework framework;
	const char *advice; /* NULL keeps the core's */
};

/* The first that fits is given. */
static const struct remedy remedies[] = {
	{"starved-input", "no-workers", PYTORCH,
	 "Give the DataLoader num_workers and pin_memory=True, so that it works beside the GPU."},
	{"starved-input", "workers", PYTORCH,
	 "Raise the DataLoader's num_workers, make that work cheaper, or move it to the GPU."},
	{"starved-input", NULL, PYTORCH,
	 "Prepare batches in a DataLoader with enough num_workers, or make that work cheaper."},
	{"starved-input", NULL, JAX,
	 "Prepare batches in other threads or processes and jax.device_put them ahead, or make "
	 "them on the GPU."},

	{"host-bound", "launches", GENERATE,
	 "Generate for more prompts at once, or pass cache_implementation=\"static\" so that the "
	 "decoding step is compiled."},
	{"host-bound", "launches", PYTORCH,
	 "Use a larger batch, torch.compile(mode=\"reduce-overhead\"), or a torch.cuda.CUDAGraph "
	 "of the step."},
	{"host-bound", "launches", JAX,
	 "Put the whole step under one jax.jit, or several steps under jax.lax.scan."},
	{"host-bound", "graph", JAX,
	 "Give each step more work, or run several steps under one jax.lax.scan."},
	{"host-bound", "pause", JAX,
	 "If each step is waited for, call block_until_ready only after the last. Otherwise make "
	 "that work cheaper."},
	{"host-bound", "launches", CUPY,
	 "Join operations with cupy.fuse or an ElementwiseKernel, or capture the step with "
	 "Stream.begin_capture and replay it."},
	{"host-bound", "launches", PYOPENCL,
	 "Give each launch more work, or fuse kernels, as an ElementwiseKernel does for arrays."},
	{"host-bound", "launches", OPENCL, "Give each launch more work, or fuse kernels."},
	{"host-bound", "launches", CUDA,
	 "Give each launch more work, fuse kernels, or capture the step in a CUDA graph."},
	{"host-bound", "calls", PYTORCH,
	 "Keep those calls out of the step: do not call torch.cuda.empty_cache() in it, and reuse "
	 "pinned buffers."},
	{"host-bound", "calls", CUDA,
	 "Keep those calls out of the step: allocate once and reuse, or use cudaMallocAsync."},

	{"hidden-wait", "read", PYTORCH,
	 ".item(), .cpu(), printing a tensor and testing one all wait. Keep it on the GPU with "
	 ".detach(), and read it later."},
	{"hidden-wait", "upload", PYTORCH,
	 "Make that tensor on the GPU, or copy it from pinned memory with non_blocking=True."},
	{"hidden-wait", "read", JAX,
	 "float(), .item() and printing an array all wait. Keep the array, and read it a step "
	 "later or less often."},
	{"hidden-wait", "read", CUPY,
	 "float(), .item(), .get() and testing an array all wait. Keep the array, and read it less "
	 "often."},
	{"hidden-wait", "read", PYOPENCL,
	 ".get() and enqueue_copy wait. Use .get_async() or is_blocking=False and take the value a "
	 "step later, or read less often."},
	{"hidden-wait", "read", CUDA,
	 "Read with cudaMemcpyAsync into pinned memory and use the value a step later, or read "
	 "less often."},
	{"hidden-wait", "read", OPENCL,
	 "Read with blocking_read set to CL_FALSE and use the value a step later, or read less "
	 "often."},
	{"sync-every-launch", NULL, PYTORCH,
	 ".item(), .cpu() and torch.cuda.synchronize() all wait. Gather the values on the GPU, and "
	 "read them once."},
	{"sync-every-launch", NULL, CUPY,
	 "float(), .get() and synchronize() all wait. Launch the next work first, and read only "
	 "what is needed."},

	{"periodic-stall", "loader", PYTORCH,
	 "If epochs are this short, pass persistent_workers=True. Otherwise raise num_workers or "
	 "prefetch_factor."},
	{"periodic-stall", "saving", LIGHTNING,
	 "Save checkpoints less often, or give the Trainer the AsyncCheckpointIO plugin."},
	{"periodic-stall", "collecting garbage", FRAMEWORKS,
	 "Call gc.freeze() after the set-up, so that a collection skips what lives on, or collect "
	 "less often."},

	{"warm-up", "steps", FRAMEWORKS, NULL},
	{"warm-up", NULL, TRITON,
	 "Give triton.autotune cache_results=True or fewer configs, and leave this out of "
	 "timings."},
	{"warm-up", NULL, JAX,
	 "Set jax_compilation_cache_dir to keep compiled programs from run to run, and leave this "
	 "out of timings."},
	{"warm-up", NULL, PYTORCH,
	 "Leave this out of timings. With torch.compile, keep TORCHINDUCTOR_CACHE_DIR from run to "
	 "run."},

	{"tiny-kernels", NULL, PYTORCH,
	 "torch.compile fuses such kernels, and a larger batch gives each more work."},
	{"tiny-kernels", NULL, JAX,
	 "jax.jit fuses such kernels, and jax.vmap gives each more work."},
	{"tiny-kernels", NULL, CUPY,
	 "cupy.fuse joins such kernels, and larger arrays give each more work."},
	{"tiny-kernels", NULL, PYOPENCL,
	 "Give each more work, or fuse them, as an ElementwiseKernel does for arrays."},
	{"tiny-kernels", NULL, OPENCL, "Fuse kernels, or give each more work."},
	{"pageable-copies", NULL, PYTORCH,
	 "Pin the tensors, as with the DataLoader's pin_memory=True, and copy with "
	 "non_blocking=True."},
	{"pageable-copies", NULL, JAX,
	 "Keep the data on the GPU, or jax.device_put it ahead of its use."},
	{"pageable-copies", NULL, CUPY, "Make the host's arrays with cupyx.empty_pinned."},
	{"pageable-copies", NULL, CUDA,
	 "Allocate the host's buffers with cudaMallocHost, or pin them with cudaHostRegister."},
	{"no-overlap", NULL, PYTORCH,
	 "Copy the next batch on a second torch.cuda.Stream, with non_blocking=True, while this "
	 "one is computed."},
};

struct adviser {
	const struct gpuprof_analysis *analysis;
	bool surveyed;
	uint32_t frameworks; /* with the bit FRAMEWORKS, for advice that needs none */
};

static int advise(void *context, const struct gpuprof_cell *row)
{
	struct adviser *adviser = context;
	const char *id = row[0].as.text, *situation = row[1].present ? row[1].as.text : "";

	if (!adviser->surveyed)
		adviser->frameworks = frameworks_of(adviser->analysis->report) | 1U << FRAMEWORKS;
	adviser->surveyed = true;
	for (const struct remedy *remedy = remedies; remedy < remedies + LENGTH(remedies);
	     remedy++) {
		if (strcmp(remedy->id, id) != 0 ||
		    !(adviser->frameworks >> remedy->framework & 1) ||
		    (remedy->situation && strcmp(remedy->situation, situation) != 0))
			continue;
		if (remedy->advice)
			adviser->analysis->advise(adviser->analysis, id, remedy->advice);
		break;
	}
	return 0;
}

static int finish(const struct gpuprof_host *host, void *state,
		  const struct gpuprof_analysis *analysis)
{
	return table_read(analysis->report, "findings", (const char *[]){"id", "situation", NULL},
			  advise, &(struct adviser){analysis});
}

static const struct gpuprof_analyser analyser = {.size = sizeof(analyser), .finish = finish};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,
	.name = "advice",
	.summary = "advice in the terms of PyTorch, JAX, CuPy, CUDA or OpenCL",
	.analyser = &analyser,
};
