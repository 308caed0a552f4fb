/* A backend that builds on the OpenCL probe: it follows each launch with a read of its own. */
#define CL_TARGET_OPENCL_VERSION 300
#include <errno.h>
#include <gpuprof/backend.h>
#include <gpuprof/opencl-hook.h>

static const cl_icd_dispatch *next;
static const struct gpuprof_recorder *recorder;
static cl_mem buffer;

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
	buffer = *(const cl_mem *)value;
	return next->clSetKernelArg(kernel, index, size, value);
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
		     const size_t *offset, const size_t *global, const size_t *local,
		     cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
	const cl_int error = next->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global,
							  local, wait_count, wait_list, event);
	cl_int value = 0;

	next->clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof(value), &value, 0, NULL, NULL);
	recorder->write(&(struct gpuprof_entry){.size = sizeof(struct gpuprof_entry),
						.kind = GPUPROF_SPAN,
						.flags = GPUPROF_UNTIMED,
						.label = recorder->label("hook", "api", "read")});
	recorder->warn("launch %d had a call id: %s", value,
		       recorder->current_call() ? "yes" : "no");
	return error;
}

void gpuprof_opencl_hook_v1(const struct gpuprof_opencl_hook *hook)
{
	next = hook->next;
	recorder = hook->recorder;
	hook->overrides->clSetKernelArg = set_argument;
	hook->overrides->clEnqueueNDRangeKernel = launch;
}

static int prepare(const struct gpuprof_host *host, const struct gpuprof_launch *environment)
{
	const char *path = environment->locate(environment, "hook.so");

	if (!path)
		return -ENOENT;
	environment->append(environment, GPUPROF_OPENCL_HOOKS, path);
	return 0;
}

static const struct gpuprof_backend backend = {
	.size = sizeof(backend),
	.flags = GPUPROF_BACKEND_INTRUSIVE,
	.order = 10,
	.needs = "opencl",
	.prepare = prepare,
};

const struct gpuprof_plugin gpuprof_plugin_entry = {GPUPROF_PLUGIN_HEAD, .name = "hook",
						    .backend = &backend};
