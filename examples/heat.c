/*
 * Heat spreading over a plate, on any OpenCL device. It is an ordinary program with a few marks,
 * and it runs the same without gpuprof.
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <gpuprof/mark.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define SIDE ((size_t)1024)
#define ITERATIONS 40
#define STEPS 8
#define PICTURE_WIDTH ((size_t)64)
#define PICTURE_HEIGHT ((size_t)8)

static const char source[] =
	"kernel void diffuse(global const float *from, global float *to, global const float "
	"*heat)\n"
	"{\n"
	"	int x = get_global_id(0), y = get_global_id(1), i = y * SIDE + x;\n"
	"	float around = from[x ? i - 1 : i] + from[x < SIDE - 1 ? i + 1 : i] +\n"
	"		       from[y ? i - SIDE : i] + from[y < SIDE - 1 ? i + SIDE : i];\n"
	"	to[i] = 0.99f * around / 4 + heat[i];\n"
	"}\n"
	"kernel void row_change(global const float *now, global const float *before,\n"
	"		       global float *change)\n"
	"{\n"
	"	int y = get_global_id(0);\n"
	"	float sum = 0;\n"
	"	for (int i = y * SIDE; i < (y + 1) * SIDE; i++)\n"
	"		sum += fabs(now[i] - before[i]);\n"
	"	change[y] = sum;\n"
	"}\n"
	"kernel void shade(global const float *plate, global uchar *picture)\n"
	"{\n"
	"	int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0);\n"
	"	int row = (2 * y + 1) * SIDE / (2 * get_global_size(1));\n"
	"	picture[y * width + x] = clamp(plate[row * SIDE + x * SIDE / width] / 12, 0.0f, "
	"7.0f);\n"
	"}\n";

struct simulation {
	cl_context context;
	cl_command_queue queue;
	cl_kernel diffuse, row_change, shade;
	cl_mem plate, spare, before, heat, change;
};

static cl_int error;

static void check(cl_int status, const char *what)
{
	if (status != CL_SUCCESS) {
		fprintf(stderr, "heat: cannot %s: OpenCL error %d\n", what, status);
		exit(1);
	}
}

/* The first device of the first platform, unless a later platform has a GPU. */
static cl_device_id pick_device(void)
{
	cl_platform_id platforms[16];
	cl_device_id chosen = NULL;
	cl_device_type type = 0;
	cl_uint count = 0;

	check(clGetPlatformIDs(16, platforms, &count), "find a platform");
	for (cl_uint i = 0; i < count && i < 16 && !(type & CL_DEVICE_TYPE_GPU); i++) {
		cl_device_id device = NULL;

		if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL) !=
		    CL_SUCCESS)
			continue;
		clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof(type), &type, NULL);
		if (!chosen || (type & CL_DEVICE_TYPE_GPU))
			chosen = device;
	}
	check(chosen ? CL_SUCCESS : CL_DEVICE_NOT_FOUND, "find a device");
	return chosen;
}

static cl_mem new_buffer(const struct simulation *simulation, size_t size)
{
	cl_mem buffer = clCreateBuffer(simulation->context, CL_MEM_READ_WRITE, size, NULL, &error);

	check(error, "create a buffer");
	return buffer;
}

static cl_kernel new_kernel(cl_program program, const char *name)
{
	cl_kernel kernel = clCreateKernel(program, name, &error);

	check(error, "create a kernel");
	return kernel;
}

static void set_up(struct simulation *simulation)
{
	cl_device_id device = pick_device();
	const char *text = source;
	char options[32];

	simulation->context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
	check(error, "create a context");
	simulation->queue = clCreateCommandQueue(simulation->context, device, 0, &error);
	check(error, "create a queue");

	cl_program program = clCreateProgramWithSource(simulation->context, 1, &text, NULL, &error);

	snprintf(options, sizeof(options), "-DSIDE=%zu", SIDE);
	check(error ? error : clBuildProgram(program, 1, &device, options, NULL, NULL), "build");
	simulation->diffuse = new_kernel(program, "diffuse");
	simulation->row_change = new_kernel(program, "row_change");
	simulation->shade = new_kernel(program, "shade");
	clReleaseProgram(program);
	simulation->plate = new_buffer(simulation, SIDE * SIDE * sizeof(float));
	simulation->spare = new_buffer(simulation, SIDE * SIDE * sizeof(float));
	simulation->before = new_buffer(simulation, SIDE * SIDE * sizeof(float));
	simulation->heat = new_buffer(simulation, SIDE * SIDE * sizeof(float));
	simulation->change = new_buffer(simulation, SIDE * sizeof(float));
}

static void upload(const struct simulation *simulation)
{
	static float values[SIDE * SIDE];

	check(clEnqueueWriteBuffer(simulation->queue, simulation->plate, CL_TRUE, 0, sizeof(values),
				   values, 0, NULL, NULL),
	      "upload");
	for (size_t i = 0; i < SIDE * SIDE; i++) {
		const size_t column = i % SIDE, row = i / SIDE;
		const float x = 2.0F * (float)column / SIDE - 1, y = 2.0F * (float)row / SIDE - 1;

		values[i] = x * x + y * y < 1 ? 1 - x * x - y * y : 0;
	}
	check(clEnqueueWriteBuffer(simulation->queue, simulation->heat, CL_TRUE, 0, sizeof(values),
				   values, 0, NULL, NULL),
	      "upload");
}

/* `buffers` ends with NULL. */
static void launch(const struct simulation *simulation, cl_kernel kernel, size_t width,
		   size_t height, const cl_mem *buffers)
{
	const size_t size[] = {width, height};

	for (cl_uint i = 0; buffers[i]; i++)
		check(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]), "set an argument");
	check(clEnqueueNDRangeKernel(simulation->queue, kernel, 2, NULL, size, NULL, 0, NULL, NULL),
	      "launch");
}

/* Returns the mean change of a point. */
static double iterate(const struct simulation *s)
{
	float rows[SIDE];
	double change = 0;

	check(clEnqueueCopyBuffer(s->queue, s->plate, s->before, 0, 0, SIDE * SIDE * sizeof(float),
				  0, NULL, NULL),
	      "copy");
	for (int32_t step = 0; step < STEPS; step += 2) {
		launch(s, s->diffuse, SIDE, SIDE,
		       (const cl_mem[]){s->plate, s->spare, s->heat, NULL});
		launch(s, s->diffuse, SIDE, SIDE,
		       (const cl_mem[]){s->spare, s->plate, s->heat, NULL});
	}
	launch(s, s->row_change, SIDE, 1, (const cl_mem[]){s->plate, s->before, s->change, NULL});
	check(clEnqueueReadBuffer(s->queue, s->change, CL_TRUE, 0, sizeof(rows), rows, 0, NULL,
				  NULL),
	      "read");
	for (size_t y = 0; y < SIDE; y++)
		change += rows[y];
	return change / (SIDE * SIDE);
}

static void draw(const struct simulation *s)
{
	uint8_t picture[PICTURE_HEIGHT * PICTURE_WIDTH];

	launch(s, s->shade, PICTURE_WIDTH, PICTURE_HEIGHT,
	       (const cl_mem[]){s->plate, s->spare, NULL});
	check(clEnqueueReadBuffer(s->queue, s->spare, CL_TRUE, 0, sizeof(picture), picture, 0, NULL,
				  NULL),
	      "read");
	for (size_t i = 0; i < sizeof(picture); i++)
		printf("%c%s", " .:-=+*#"[picture[i] % 8], (i + 1) % PICTURE_WIDTH ? "" : "\n");
}

int main(void)
{
	struct simulation simulation;

	gpuprof_range_push("set up");
	set_up(&simulation);
	upload(&simulation);
	gpuprof_range_pop();

	for (int32_t i = 0; i < ITERATIONS; i++) {
		gpuprof_range_push("iteration");
		gpuprof_counter("mean change", iterate(&simulation));
		gpuprof_range_pop();
	}

	gpuprof_range_push("draw");
	draw(&simulation);
	gpuprof_range_pop();
	return 0;
}
