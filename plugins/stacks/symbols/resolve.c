/* Describes a recorded location, and says whose code each of its frames is. */
#include "symbols.h"

#include <fnmatch.h>

/* What compilers and linkers put into the user's own binary, and the start of each thread. */
static const char *const glue[] = {"_start",
				   "__libc_start_*",
				   "start_thread",
				   "clone",
				   "clone3",
				   "__clone*",
				   "libcudart_static_*",
				   "__cudart*",
				   "__cuda[A-Z]*",
				   "__device_stub_*",
				   "__wrapper__device_stub_*"};

/* Libraries of headers end up in the user's binary too. Without lines only their names tell. */
static const char *const libraries[] = {"std::*",  "__gnu_cxx::*", "boost::*", "cl::*",
					"sycl::*", "cub::*",	   "cuda::*",  "thrust::*"};

static bool is_named(const struct frame *frame, const char *pattern)
{
	return frame->function && fnmatch(pattern, frame->function, 0) == 0;
}

static bool is_one_of(const struct frame *frame, const char *const *patterns, size_t count)
{
	return frame->function && matches_any(frame->function, patterns, count);
}

static bool is_generated(const struct binary *binary, const frame_vec *frames, size_t index)
{
	const struct frame *frame = &frames->at[index];

	if (binary->plumbing || is_one_of(frame, glue, LENGTH(glue)))
		return true;
	/* The static CUDA runtime has no lines, unlike a user's own cudaCheck. */
	if (is_named(frame, "cuda[A-Z]*") && !frame->line)
		return true;
	/* The host function that nvcc makes of a kernel has the line of the kernel's definition. */
	if (index && (is_named(frame - 1, "__device_stub__Z*") ||
		      is_named(frame - 1, "__wrapper__device_stub_*")))
		return true;
	return frame->function &&
	       map_find(&binary->kernels, frame->function, strlen(frame->function));
}

static uint32_t flags_of(const struct binary *binary, const frame_vec *frames, size_t index)
{
	const struct frame *frame = &frames->at[index];

	if (is_generated(binary, frames, index))
		return GPUPROF_LOCATION_GENERATED;
	if (binary->installed || (frame->file ? source_is_installed(frame->file)
					      : is_one_of(frame, libraries, LENGTH(libraries))))
		return 0;
	return GPUPROF_LOCATION_OWN;
}

void resolve_location(const struct gpuprof_host *host, const struct gpuprof_location *recorded,
		      gpuprof_location_fn each, void *context)
{
	struct gpuprof_location location = *recorded;

	if (location.flags & GPUPROF_LOCATION_SCRIPT || !location.module) {
		if (location.file && !script_is_installed(&location))
			location.flags |= GPUPROF_LOCATION_OWN;
		each(context, &location);
		return;
	}

	struct binary *binary =
		binary_get(location.module, location.build_id ? location.build_id : "",
			   host->text(host, "debug_path"));
	frame_vec frames = {0};

	lines_look_up(binary, location.offset, &frames);
	for (size_t i = 0; i < frames.count; i++) {
		location.flags = flags_of(binary, &frames, i);
		location.function = frames.at[i].function;
		location.file = frames.at[i].file;
		location.line = frames.at[i].line;
		each(context, &location);
	}
	vec_each (frame, &frames) {
		free(frame->function);
		free(frame->file);
	}
	vec_free(&frames);
}
