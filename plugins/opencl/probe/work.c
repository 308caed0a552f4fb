/* Names each command, and gives it its attributes. */
#include "work.h"

#include "guest/budget.h"
#include "guest/handles.h"
#include "probe.h"

#include <errno.h>

static const char *const categories[WORK_KINDS] = {
	[WORK_KERNEL] = GPUPROF_CATEGORY_KERNEL,
	[WORK_H2D] = GPUPROF_CATEGORY_H2D,
	[WORK_D2H] = GPUPROF_CATEGORY_D2H,
	[WORK_D2D] = GPUPROF_CATEGORY_D2D,
	[WORK_H2H] = "h2h",
	[WORK_MAP] = "map",
	[WORK_FILL] = "fill",
	[WORK_MIGRATE] = "migrate",
	[WORK_FREE] = "free",
	[WORK_INTEROP] = "interop",
	[WORK_BUFFER] = "command_buffer",
};

static struct handles kernel_labels;
static _Atomic uint32_t command_labels[ALL_CALL_COUNT][WORK_KINDS];
static uint32_t global_keys[MAX_DIMENSIONS], local_keys[MAX_DIMENSIONS];

void work_start(void)
{
	static const char *const globals[] = {"global_x", "global_y", "global_z"};
	static const char *const locals[] = {"local_x", "local_y", "local_z"};

	for (size_t i = 0; i < MAX_DIMENSIONS; i++) {
		global_keys[i] = recorder->text(globals[i]);
		local_keys[i] = recorder->text(locals[i]);
	}
}

char *kernel_name(cl_kernel kernel)
{
	size_t size = 0;
	char *name =
		next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size) == CL_SUCCESS
			? calloc(1, size + 1)
			: NULL;

	if (name &&
	    next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, size, name, NULL) == CL_SUCCESS)
		return name;
	free(name);
	return NULL;
}

NOINLINE static uint32_t new_kernel_label(cl_kernel kernel)
{
	char *name = kernel_name(kernel);
	const uint32_t label = name ? recorder->label(BACKEND, GPUPROF_CATEGORY_KERNEL, name) : 0;

	free(name);
	handles_set(&kernel_labels, kernel, label);
	return label;
}

uint32_t kernel_label(cl_kernel kernel)
{
	const uint32_t label = (uint32_t)handles_get(&kernel_labels, kernel);

	return label ? label : new_kernel_label(kernel);
}

void kernel_created(cl_kernel kernel)
{
	const int saved = errno;

	handles_set(&kernel_labels, kernel, 0);
	/* A budget needs the name before a launch, when the handle may be anything. */
	if (budget.share && kernel)
		kernel_label(kernel);
	errno = saved;
}

struct guess guess_launch(cl_kernel kernel, cl_uint dimensions, const size_t *global)
{
	struct guess guess = {true, (uint32_t)handles_get(&kernel_labels, kernel), 1};

	for (cl_uint i = 0; global && dimensions <= MAX_DIMENSIONS && i < dimensions; i++)
		guess.size *= global[i];
	return guess;
}

void work_name(struct work *work, enum call_number call)
{
	_Atomic uint32_t *label = &command_labels[call][work->kind];

	if (work->label)
		return;
	if (!*label)
		*label = recorder->label(BACKEND, categories[work->kind], call_names[call]);
	work->label = *label;
}

uint32_t work_attributes(const struct work *work,
			 struct gpuprof_entry_attribute attributes[2 * MAX_DIMENSIONS])
{
	uint32_t count = 0;

	for (size_t i = 0; i < work->dimensions; i++)
		attributes[count++] = (struct gpuprof_entry_attribute){
			global_keys[i], GPUPROF_ATTRIBUTE_UINT, work->global[i]};
	for (size_t i = 0; i < work->dimensions && work->local[0]; i++)
		attributes[count++] = (struct gpuprof_entry_attribute){
			local_keys[i], GPUPROF_ATTRIBUTE_UINT, work->local[i]};
	return count;
}
