/* Scenarios that use extension functions. They are called untyped, since headers differ on them. */
#include "scenarios.h"

#include <stdint.h>
#include <unistd.h>

#define SPIN_SOURCE \
	"kernel void spin(global volatile int *a) { for (int i = 0; i < 5000000; i++) a[1]++; " \
	"a[0]++; }"

typedef intptr_t word;
typedef word (*any_fn)(word, word, word, word, word, word, word, word, word, word, word, word, word,
		       word, word, word);

static struct rig rig;
static cl_kernel spin;

static word call(const char *name, const word w[16])
{
	cl_platform_id platform = NULL;

	OK(clGetDeviceInfo(rig.device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform,
			   NULL));

	any_fn function = (any_fn)clGetExtensionFunctionAddressForPlatform(platform, name);

	if (!function)
		return CL_INVALID_OPERATION;
	return function(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11],
			w[12], w[13], w[14], w[15]);
}

#define CALL(name, ...) call(#name, (const word[16]){__VA_ARGS__})
#define DO(name, ...) rig_check((cl_int)CALL(name, __VA_ARGS__), #name)
#define W(pointer) ((word)(pointer))

static void open_rig(cl_command_queue_properties properties)
{
	const char *source = SPIN_SOURCE;

	rig = rig_open(properties);

	cl_program program = MADE(clCreateProgramWithSource(rig.context, 1, &source, NULL, &error));

	OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
	spin = MADE(clCreateKernel(program, "spin", &error));
	OK(clSetKernelArg(spin, 0, sizeof(cl_mem), &rig.buffer));
}

static word new_buffer(void)
{
	return MADE(CALL(clCreateCommandBufferKHR, 1, W(&rig.queue), 0, W(&error)));
}

/* Zeroes the rig's buffer, but for a 7 at byte 64 that it copies to byte 128. */
static word buffer_of_transfers(bool old)
{
	static const cl_int zero = 0, seven = 7;
	static const size_t from[3] = {64}, to[3] = {128}, region[3] = {4, 1, 1};
	const word buffer = new_buffer(), memory = W(rig.buffer);
	cl_uint points[2];

	if (old) {
		DO(clCommandFillBufferKHR, buffer, 0, memory, W(&zero), 4, 0, 64);
		DO(clCommandFillBufferKHR, buffer, 0, memory, W(&seven), 4, 64, 4, 0, 0, W(points));
		DO(clCommandCopyBufferRectKHR, buffer, 0, memory, memory, W(from), W(to), W(region),
		   0, 0, 0, 0, 1, W(points), W(points + 1));
	} else {
		DO(clCommandFillBufferKHR, buffer, 0, 0, memory, W(&zero), 4, 0, 64);
		DO(clCommandFillBufferKHR, buffer, 0, 0, memory, W(&seven), 4, 64, 4, 0, 0,
		   W(points));
		DO(clCommandCopyBufferRectKHR, buffer, 0, 0, memory, memory, W(from), W(to),
		   W(region), 0, 0, 0, 0, 1, W(points), W(points + 1));
	}
	DO(clFinalizeCommandBufferKHR, buffer);
	return buffer;
}

static void run(word buffer, cl_event gate)
{
	DO(clEnqueueCommandBufferKHR, 0, 0, buffer, gate != NULL, gate ? W(&gate) : 0);
	if (gate) {
		usleep(20000);
		OK(clSetUserEventStatus(gate, CL_COMPLETE));
	}
	OK(clFinish(rig.queue));
}

/* command-buffers old|new in-order|out-of-order. `old` is the form before version 0.9.5. */
void scenario_command_buffers(char **words)
{
	static const size_t one = 1;
	cl_int result[33];
	cl_uint point = 0;

	open_rig(strcmp(words[1], "out-of-order") == 0 ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
						       : 0);

	word buffer = buffer_of_transfers(strcmp(words[0], "old") == 0);

	run(buffer, NULL);
	DO(clReleaseCommandBufferKHR, buffer);
	buffer = new_buffer();
	for (int i = 0; i < 3; i++) {
		const cl_uint before = point;

		DO(clCommandNDRangeKernelKHR, buffer, 0, 0, W(i == 1 ? rig.tick : spin), 1, 0,
		   W(&one), 0, i > 0, i ? W(&before) : 0, W(&point));
	}
	printf("%d\n", (cl_int)CALL(clEnqueueCommandBufferKHR, 0, 0, buffer));
	DO(clFinalizeCommandBufferKHR, buffer);
	for (int i = 0; i < 4; i++)
		run(buffer, i == 3 ? MADE(clCreateUserEvent(rig.context, &error)) : NULL);
	OK(clEnqueueReadBuffer(rig.queue, rig.buffer, CL_TRUE, 0, sizeof(result), result, 0, NULL,
			       NULL));
	printf("%d %d\n", result[0], result[32]);
}

/* One of the two kernels in the command buffer prints. */
void scenario_printing_buffer(char **words)
{
	static const size_t one = 1;
	const char *source = "kernel void say(void) { printf(\"said\\n\"); }";

	open_rig(0);

	cl_program program = MADE(clCreateProgramWithSource(rig.context, 1, &source, NULL, &error));
	const word buffer = new_buffer();

	OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));

	cl_kernel say = MADE(clCreateKernel(program, "say", &error));

	DO(clCommandNDRangeKernelKHR, buffer, 0, 0, W(spin), 1, 0, W(&one));
	DO(clCommandNDRangeKernelKHR, buffer, 0, 0, W(say), 1, 0, W(&one));
	DO(clFinalizeCommandBufferKHR, buffer);
	run(buffer, NULL);
}

static void launch_spin(word pointer)
{
	DO(clSetKernelArgMemPointerINTEL, W(spin), 0, pointer);
	rig_launch(rig.queue, spin, NULL, NULL);
	OK(clFlush(rig.queue));
}

/* It ends without an exit handler, so only its waits can have collected its commands. */
void scenario_unified_memory(char **words)
{
	static const cl_int five = 5;
	cl_int plain[64] = {0};

	open_rig(0);

	const word context = W(rig.context), queue = W(rig.queue);
	const word host = MADE(CALL(clHostMemAllocINTEL, context, 0, 4096, 0, W(&error)));
	const word device =
		MADE(CALL(clDeviceMemAllocINTEL, context, W(rig.device), 0, 4096, 0, W(&error)));
	const word shared =
		MADE(CALL(clSharedMemAllocINTEL, context, W(rig.device), 0, 4096, 0, W(&error)));

	DO(clEnqueueMemFillINTEL, queue, host, W(&five), sizeof(five), 4096);
	DO(clEnqueueMemcpyINTEL, queue, CL_FALSE, device, host, 1000);
	DO(clEnqueueMemcpyINTEL, queue, CL_FALSE, shared, device + 8, 200);
	DO(clEnqueueMemcpyINTEL, queue, CL_FALSE, W(plain + 32), host, 4);
	DO(clEnqueueMigrateMemINTEL, queue, shared, 4096, CL_MIGRATE_MEM_OBJECT_HOST);
	launch_spin(shared);
	DO(clEnqueueMemcpyINTEL, queue, CL_TRUE, W(plain), shared, 32);
	printf("%d %d %d\n", plain[0], plain[32],
	       (cl_int)CALL(clEnqueueMemcpyINTEL, queue, CL_TRUE, 0, 0, 4));
	launch_spin(device);
	DO(clMemBlockingFreeINTEL, context, device);
	fflush(stdout);
	_exit(0);
}
