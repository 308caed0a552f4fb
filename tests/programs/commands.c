/* Every kind of command, with what its own event says: "name,category,bytes,duration,wait". */
#include "scenarios.h"

#include <inttypes.h>

static char host[RIG_BUFFER_SIZE];
static cl_event event;
static const size_t origin[] = {0, 0, 0};

static void tell(const char *name, const char *category, size_t bytes)
{
	OK(clWaitForEvents(1, &event));

	const cl_ulong start = rig_time(event, CL_PROFILING_COMMAND_START);

	printf("%s,%s,%zu,%" PRIu64 ",%" PRIu64 "\n", name, category, bytes,
	       rig_time(event, CL_PROFILING_COMMAND_END) - start,
	       start - rig_time(event, CL_PROFILING_COMMAND_QUEUED));
	OK(clReleaseEvent(event));
}

#define RUN(category, bytes, name, ...) \
	(OK(name(rig->queue, __VA_ARGS__, 0, NULL, &event)), tell(#name, category, bytes))

static void native(void *arguments)
{
}

static void kernels(const struct rig *rig)
{
	static const size_t global[] = {64, 4}, local[] = {16, 2};
	cl_device_exec_capabilities capabilities = 0;

	for (int i = 0; i < 25; i++) {
		rig_launch(rig->queue, rig->tick, NULL, &event);
		tell("tick", "kernel", 0);
	}
	/* A new kernel often gets the address of a released one. */
	for (int i = 0; i < 4; i++) {
		const char *name = i % 2 ? "tick" : "tock";
		cl_kernel kernel = rig_kernel(rig, name);

		OK(clEnqueueNDRangeKernel(rig->queue, kernel, 2, NULL, global, local, 0, NULL,
					  &event));
		tell(name, "kernel", 0);
		OK(clReleaseKernel(kernel));
	}
	OK(clEnqueueTask(rig->queue, rig->tick, 0, NULL, &event));
	tell("tick", "kernel", 0);
	OK(clGetDeviceInfo(rig->device, CL_DEVICE_EXECUTION_CAPABILITIES, sizeof(capabilities),
			   &capabilities, NULL));
	if (capabilities & CL_EXEC_NATIVE_KERNEL)
		RUN("kernel", 0, clEnqueueNativeKernel, native, NULL, 0, 0, NULL, NULL);
}

static void buffers(const struct rig *rig)
{
	static const size_t region[] = {32, 5, 3};
	cl_mem buffer = rig->buffer;
	cl_mem other = MADE(clCreateBuffer(rig->context, CL_MEM_READ_WRITE, 8192, NULL, &error));

	RUN("h2d", 4000, clEnqueueWriteBuffer, buffer, CL_FALSE, 0, 4000, host);
	RUN("h2d", 96, clEnqueueWriteBuffer, buffer, CL_TRUE, 8, 96, host);
	RUN("d2h", 3000, clEnqueueReadBuffer, buffer, CL_TRUE, 0, 3000, host);
	RUN("d2d", 2000, clEnqueueCopyBuffer, buffer, other, 0, 0, 2000);
	RUN("h2d", 480, clEnqueueWriteBufferRect, buffer, CL_FALSE, origin, origin, region, 0, 0, 0,
	    0, host);
	RUN("d2h", 480, clEnqueueReadBufferRect, buffer, CL_FALSE, origin, origin, region, 0, 0, 0,
	    0, host);
	RUN("d2d", 480, clEnqueueCopyBufferRect, buffer, other, origin, origin, region, 0, 0, 0, 0);
	RUN("fill", 1024, clEnqueueFillBuffer, buffer, host, 4, 0, 1024);
	RUN("migrate", 8192, clEnqueueMigrateMemObjects, 1, &other, 0);

	void *mapped = MADE(clEnqueueMapBuffer(rig->queue, buffer, CL_TRUE, CL_MAP_WRITE, 0, 512, 0,
					       NULL, &event, &error));

	tell("clEnqueueMapBuffer", "map", 512);
	RUN("map", 512, clEnqueueUnmapMemObject, buffer, mapped);
}

static void images(const struct rig *rig)
{
	static const cl_image_format format = {CL_RGBA, CL_FLOAT};
	static const cl_image_desc shape = {
		.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 16, .image_height = 16};
	static const size_t region[] = {8, 4, 1};
	static const float colour[4] = {0};
	cl_mem image =
		MADE(clCreateImage(rig->context, CL_MEM_READ_WRITE, &format, &shape, NULL, &error));
	cl_mem other =
		MADE(clCreateImage(rig->context, CL_MEM_READ_WRITE, &format, &shape, NULL, &error));
	size_t pitch = 0;

	RUN("h2d", 512, clEnqueueWriteImage, image, CL_FALSE, origin, region, 0, 0, host);
	RUN("d2h", 512, clEnqueueReadImage, image, CL_TRUE, origin, region, 0, 0, host);
	RUN("d2d", 512, clEnqueueCopyImage, image, other, origin, origin, region);
	RUN("d2d", 512, clEnqueueCopyImageToBuffer, image, rig->buffer, origin, region, 0);
	RUN("d2d", 512, clEnqueueCopyBufferToImage, rig->buffer, image, 0, origin, region);
	RUN("fill", 512, clEnqueueFillImage, image, colour, origin, region);

	void *mapped = MADE(clEnqueueMapImage(rig->queue, image, CL_FALSE, CL_MAP_READ, origin,
					      region, &pitch, NULL, 0, NULL, &event, &error));

	tell("clEnqueueMapImage", "map", 512);
	RUN("map", 512, clEnqueueUnmapMemObject, image, mapped);
}

static void shared_memory(const struct rig *rig)
{
	char *a = clSVMAlloc(rig->context, CL_MEM_READ_WRITE, 4096, 0);
	char *b = clSVMAlloc(rig->context, CL_MEM_READ_WRITE, 2048, 0);

	OK(a && b ? CL_SUCCESS : CL_OUT_OF_RESOURCES);
	RUN("h2d", 100, clEnqueueSVMMemcpy, CL_TRUE, a + 64, host, 100);
	RUN("d2h", 200, clEnqueueSVMMemcpy, CL_FALSE, host, a + 1024, 200);
	RUN("d2d", 300, clEnqueueSVMMemcpy, CL_FALSE, b, a, 300);
	RUN("fill", 256, clEnqueueSVMMemFill, a, host, 4, 256);
	RUN("map", 128, clEnqueueSVMMap, CL_TRUE, CL_MAP_READ, a, 128);
	RUN("map", 128, clEnqueueSVMUnmap, a);
	RUN("migrate", 2048, clEnqueueSVMMigrateMem, 1, (const void *[]){b}, NULL, 0);
	RUN("free", 0, clEnqueueSVMFree, 1, (void *[]){b}, NULL, NULL);
	clSVMFree(rig->context, a);
}

void scenario_commands(char **words)
{
	const bool out_of_order = words[0] && strcmp(words[0], "out-of-order") == 0;
	const struct rig rig =
		rig_open(CL_QUEUE_PROFILING_ENABLE |
			 (out_of_order ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0));

	kernels(&rig);
	buffers(&rig);
	images(&rig);
	shared_memory(&rig);
}
