/* Opens a device, and builds the tests' kernels. */
#include "rig.h"

void rig_check(cl_int error, const char *what)
{
	if (error != CL_SUCCESS) {
		fprintf(stderr, "%s: error %d\n", what, error);
		exit(99);
	}
}

cl_device_id rig_device(void)
{
	cl_platform_id platforms[16];
	cl_device_id device = NULL;
	cl_uint count = 0;

	OK(clGetPlatformIDs(16, platforms, &count));
	for (cl_uint i = 0; i < count && !device; i++)
		clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
	OK(device ? CL_SUCCESS : CL_DEVICE_NOT_FOUND);
	return device;
}

cl_command_queue rig_queue(const struct rig *rig, cl_command_queue_properties properties)
{
	return MADE(clCreateCommandQueue(rig->context, rig->device, properties, &error));
}

struct rig rig_open_bare(cl_device_id device, cl_command_queue_properties properties)
{
	struct rig rig = {.device = device};

	rig.context = MADE(clCreateContext(NULL, 1, &device, NULL, NULL, &error));
	rig.queue = rig_queue(&rig, properties);
	rig.buffer =
		MADE(clCreateBuffer(rig.context, CL_MEM_READ_WRITE, RIG_BUFFER_SIZE, NULL, &error));
	return rig;
}

cl_kernel rig_kernel(const struct rig *rig, const char *name)
{
	cl_kernel kernel = MADE(clCreateKernel(rig->program, name, &error));

	OK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &rig->buffer));
	return kernel;
}

struct rig rig_open(cl_command_queue_properties properties)
{
	const char *source = "kernel void tick(global int *a) { a[get_global_id(0)] += 1; }\n"
			     "kernel void tock(global int *a) { a[get_global_id(0)] -= 1; }\n";
	struct rig rig = rig_open_bare(rig_device(), properties);

	rig.program = MADE(clCreateProgramWithSource(rig.context, 1, &source, NULL, &error));
	OK(clBuildProgram(rig.program, 1, &rig.device, NULL, NULL, NULL));
	rig.tick = rig_kernel(&rig, "tick");
	return rig;
}

void rig_launch(cl_command_queue queue, cl_kernel kernel, cl_event gate, cl_event *event)
{
	static const size_t one = 1;

	OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, gate != NULL,
				  gate ? &gate : NULL, event));
}

cl_ulong rig_time(cl_event event, cl_profiling_info what)
{
	cl_ulong time = 0;

	OK(clGetEventProfilingInfo(event, what, sizeof(time), &time, NULL));
	return time;
}
