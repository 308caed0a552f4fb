/* Gives each kernel of a rewritten program a twin, and keeps the twin's arguments in step. */
#include "objects.h"

#include <fnmatch.h>
#include <stdatomic.h>

struct objects kernels;

/* An extension function that sets arguments, once the program has looked one up. */
static _Atomic bool has_other_setter;

static void forget(struct kernel *kernel)
{
	if (kernel->twin && kernel->twin != kernel->object.handle)
		next->clReleaseKernel(kernel->twin);
	build_release(kernel->build);
	free(kernel);
}

static struct kernel *kernel_new(cl_kernel handle, cl_program program)
{
	size_t size = 0;
	struct kernel *kernel =
		next->clGetKernelInfo(handle, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size)
			? NULL
			: calloc(1, sizeof(*kernel) + size + 1);

	if (!kernel)
		return NULL;
	next->clGetKernelInfo(handle, CL_KERNEL_FUNCTION_NAME, size, kernel->name, NULL);
	kernel->object.handle = handle;
	kernel->program = program;
	kernel->wanted = !settings.kernels || fnmatch(settings.kernels, kernel->name, 0) == 0;
	/* A runtime may run a callback inside the enqueue, and that may launch the kernel again. */
	kernel->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	return kernel;
}

static cl_uint argument_count(cl_kernel handle)
{
	cl_uint count = 0;

	next->clGetKernelInfo(handle, CL_KERNEL_NUM_ARGS, sizeof(count), &count, NULL);
	return count;
}

/* Takes `kernel`, which has its build and, unless the runtime refused one, its twin. */
static void keep(struct kernel *kernel, cl_kernel handle)
{
	if (!kernel->twin || !object_add(&kernels, &kernel->object, handle)) {
		recorder->warn("printf is left to the runtime in the kernel %s: its rewritten form "
			       "could not be made",
			       kernel->name);
		forget(kernel);
		return;
	}

	const cl_uint count = argument_count(kernel->twin);

	kernel->prints = kernel->twin == handle || count > argument_count(handle);
	kernel->buffer_index = count - 1;
	kernel->label = recorder->label(BACKEND, CATEGORY_MESSAGE, kernel->name);
	object_retain(&programs, kernel->program);
}

static bool takes_buffer(const char *name)
{
	for (size_t i = 0; i < settings.formats.kernels.count; i++) {
		if (fnmatch(settings.formats.kernels.at[i], name, 0) == 0)
			return true;
	}
	return false;
}

static void note(cl_kernel handle, cl_program program_handle)
{
	const struct program *program = handle ? object_find(&programs, program_handle) : NULL;
	struct build *build = program ? program->build : NULL;
	struct kernel *kernel = program && (build || settings.formats.kernels.count)
					? kernel_new(handle, program_handle)
					: NULL;

	if (!kernel)
		return;
	if (takes_buffer(kernel->name)) {
		kernel->build = build_of_formats();
		kernel->twin = kernel->build && !kernel->build->fault ? handle : NULL;
	} else if (build && build_twin(build, program_handle)) {
		kernel->build = build_retain(build);
		kernel->twin = next->clCreateKernel(build->twin, kernel->name, &(cl_int){0});
	} else {
		forget(kernel);
		return;
	}
	keep(kernel, handle);
}

static cl_kernel create(cl_program program, const char *name, cl_int *error)
{
	cl_kernel handle = next->clCreateKernel(program, name, error);

	note(handle, program);
	return handle;
}

static cl_int create_all(cl_program program, cl_uint room, cl_kernel *handles, cl_uint *count)
{
	cl_uint own_count = 0, *made = count || !handles ? count : &own_count;
	const cl_int error = next->clCreateKernelsInProgram(program, room, handles, made);

	for (cl_uint i = 0; !error && handles && i < *made && i < room; i++)
		note(handles[i], program);
	return error;
}

static cl_kernel clone_kernel(cl_kernel source_handle, cl_int *error)
{
	cl_kernel handle = next->clCloneKernel(source_handle, error);
	struct kernel *source = handle ? object_find(&kernels, source_handle) : NULL;
	struct kernel *kernel = source ? kernel_new(handle, source->program) : NULL;

	if (!kernel)
		return handle;
	kernel->build = build_retain(source->build);
	kernel->astray = source->astray;
	pthread_mutex_lock(&source->lock);
	kernel->twin = source->twin == source_handle
			       ? handle
			       : next->clCloneKernel(source->twin, &(cl_int){0});
	pthread_mutex_unlock(&source->lock);
	keep(kernel, handle);
	return handle;
}

static cl_int retain(cl_kernel handle)
{
	object_retain(&kernels, handle);
	return next->clRetainKernel(handle);
}

static cl_int release(cl_kernel handle)
{
	struct kernel *kernel = object_release(&kernels, handle);

	if (kernel) {
		program_release(kernel->program);
		forget(kernel);
	}
	return next->clReleaseKernel(handle);
}

/* The original goes first and gives the result, so that no index reaches the hidden argument. */
#define ON_BOTH(name, handle, ...) \
	const cl_int error = next->name(handle, __VA_ARGS__); \
	struct kernel *kernel = error ? NULL : object_find(&kernels, handle); \
	if (kernel && kernel->twin != handle && next->name(kernel->twin, __VA_ARGS__)) \
		kernel->astray = true; \
	return error

static cl_int set_argument(cl_kernel handle, cl_uint index, size_t size, const void *value)
{
	ON_BOTH(clSetKernelArg, handle, index, size, value);
}

static cl_int set_svm_argument(cl_kernel handle, cl_uint index, const void *value)
{
	ON_BOTH(clSetKernelArgSVMPointer, handle, index, value);
}

static cl_int set_info(cl_kernel handle, cl_kernel_exec_info what, size_t size, const void *value)
{
	ON_BOTH(clSetKernelExecInfo, handle, what, size, value);
}

/* The parameters are those of clCommandNDRangeKernelKHR, which older headers lack. */
typedef cl_int (*add_kernel_fn)(void *, cl_command_queue, const void *, cl_kernel, cl_uint,
				const size_t *, const size_t *, const size_t *, cl_uint,
				const cl_uint *, cl_uint *, void **);

static void *_Atomic runtime_add_kernel;

/* A command buffer keeps its arguments, so its runs could not each have a buffer for their text. */
static cl_int add_to_command_buffer(void *buffer, cl_command_queue queue, const void *properties,
				    cl_kernel handle, cl_uint dimensions, const size_t *offset,
				    const size_t *global, const size_t *local, cl_uint wait_count,
				    const cl_uint *wait_list, cl_uint *point, void **command)
{
	const cl_int error = ((add_kernel_fn)runtime_add_kernel)(
		buffer, queue, properties, handle, dimensions, offset, global, local, wait_count,
		wait_list, point, command);
	const struct kernel *kernel = error ? NULL : object_find(&kernels, handle);

	if (kernel && kernel->prints)
		recorder->warn("printf is left to the runtime where a command buffer launches the "
			       "kernel %s",
			       kernel->name);
	return error;
}

static void *watch_command_buffers(void *address)
{
	void *known = NULL;

	if (atomic_compare_exchange_strong(&runtime_add_kernel, &known, address) ||
	    known == address)
		return (void *)add_to_command_buffer;
	recorder->warn(
		"printf is left to the runtime in any kernel that a command buffer launches");
	return address;
}

static void *note_extension(const char *name, void *address)
{
	if (address && strcmp(name, "clCommandNDRangeKernelKHR") == 0)
		return watch_command_buffers(address);
	if (address && strncmp(name, "clSetKernel", strlen("clSetKernel")) == 0)
		has_other_setter = true;
	return address;
}

static void *get_extension(cl_platform_id platform, const char *name)
{
	return note_extension(name, next->clGetExtensionFunctionAddressForPlatform(platform, name));
}

static void *get_any_extension(const char *name)
{
	return note_extension(name, next->clGetExtensionFunctionAddress(name));
}

const char *kernel_fault(const struct kernel *kernel)
{
	if (kernel->astray)
		return "its rewritten form refused an argument";
	if (has_other_setter && kernel->twin != kernel->object.handle)
		return "the program looked up an extension function that sets arguments";
	return NULL;
}

void kernels_hook(cl_icd_dispatch *table)
{
	table->clCreateKernel = create;
	table->clCreateKernelsInProgram = create_all;
	table->clCloneKernel = clone_kernel;
	table->clRetainKernel = retain;
	table->clReleaseKernel = release;
	table->clSetKernelArg = set_argument;
	table->clSetKernelArgSVMPointer = set_svm_argument;
	table->clSetKernelExecInfo = set_info;
	table->clGetExtensionFunctionAddressForPlatform = get_extension;
	table->clGetExtensionFunctionAddress = get_any_extension;
}
