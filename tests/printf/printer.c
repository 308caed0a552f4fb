/* Programs that print from kernels: printer SCENARIO [ARGUMENT]... It names its device on stderr.
 */
#include "printer.h"

#include <gpuprof/mark.h>
#include <stdarg.h>
#include <time.h>
#include <unistd.h>

void say(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vdprintf(STDOUT_FILENO, format, arguments);
	va_end(arguments);
}

cl_program program_of(const struct rig *rig, const char *source)
{
	return MADE(clCreateProgramWithSource(rig->context, 1, &source, NULL, &error));
}

cl_kernel kernel_of(struct rig *rig, const char *source, const char *options)
{
	rig->program = program_of(rig, source);
	OK(clBuildProgram(rig->program, 0, NULL, options, NULL, NULL));
	return MADE(clCreateKernel(rig->program, "k", &error));
}

static void build_file(struct rig *rig, const char *path, const char *options)
{
	static char text[65536];
	FILE *file = fopen(path, "r");

	OK(!file);
	text[fread(text, 1, sizeof(text) - 1, file)] = 0;
	fclose(file);
	rig->program = program_of(rig, text);
	if (clBuildProgram(rig->program, 0, NULL, options, NULL, NULL) == CL_SUCCESS)
		return;
	clGetProgramBuildInfo(rig->program, rig->device, CL_PROGRAM_BUILD_LOG, sizeof(text), text,
			      NULL);
	fputs(text, stderr);
	exit(1);
}

static void rebuild_from_binary(struct rig *rig)
{
	size_t size = 0;

	OK(clGetProgramInfo(rig->program, CL_PROGRAM_BINARY_SIZES, sizeof(size), &size, NULL));

	const unsigned char *binary = malloc(size);

	OK(clGetProgramInfo(rig->program, CL_PROGRAM_BINARIES, sizeof(binary), &binary, NULL));
	rig->program = MADE(clCreateProgramWithBinary(rig->context, 1, &rig->device, &size, &binary,
						      NULL, &error));
	OK(clBuildProgram(rig->program, 0, NULL, NULL, NULL, NULL));
	free((void *)binary);
}

/* Each of `launches` is KERNEL[,X[,Y[,Z]]]. Every argument of a kernel is a null buffer. */
static void launch_all(struct rig *rig, char **launches)
{
	for (; *launches; launches++) {
		char *rest = *launches;
		const char *name = strsep(&rest, ",");
		cl_kernel kernel = MADE(clCreateKernel(rig->program, name, &error));
		size_t sizes[3] = {1};
		cl_uint dimensions = 0;

		while (rest && dimensions < 3)
			sizes[dimensions++] = strtoul(strsep(&rest, ","), NULL, 10);
		for (cl_uint i = 0; !clSetKernelArg(kernel, i, sizeof(cl_mem), NULL);)
			i++;
		gpuprof_range_push(name);
		OK(clEnqueueNDRangeKernel(rig->queue, kernel, dimensions ? dimensions : 1, NULL,
					  sizes, dimensions ? NULL : sizes, 0, NULL, NULL));
		gpuprof_range_pop();
		OK(clFinish(rig->queue));
		OK(clReleaseKernel(kernel));
	}
}

/* FILE OPTIONS LAUNCH... */
static void run_file(struct rig *rig, char **arguments)
{
	build_file(rig, arguments[0], arguments[1]);
	launch_all(rig, arguments + 2);
}

static void run_binary(struct rig *rig, char **arguments)
{
	build_file(rig, arguments[0], arguments[1]);
	rebuild_from_binary(rig);
	launch_all(rig, arguments + 2);
}

static double now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* 100 launches of 1,024 work-items on two queues. It counts the calls that returned -1. */
static void storm(struct rig *rig, char **arguments)
{
	cl_kernel kernel = kernel_of(
		rig,
		"kernel void k(global int *refused, int launch)\n{\n"
		"\tconst int item = get_global_id(0);\n\n"
		"\tif (launch >= 0 && printf(\"launch %d item %d value %f\\n\", launch, item,\n"
		"\t\t\t\t  item / 8.0f))\n"
		"\t\tatomic_inc(refused);\n}\n",
		NULL);
	cl_command_queue queues[] = {rig->queue, rig_queue(rig, 0)};
	const size_t items = 1024;
	cl_int refused = 0;
	double start = 0;

	OK(clEnqueueWriteBuffer(rig->queue, rig->buffer, CL_TRUE, 0, sizeof(refused), &refused, 0,
				NULL, NULL));
	OK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &rig->buffer));
	/* A silent launch comes first, in which the runtime may finish compiling. */
	for (cl_int launch = -1; launch < 100; launch++) {
		OK(clSetKernelArg(kernel, 1, sizeof(launch), &launch));
		OK(clEnqueueNDRangeKernel(queues[launch & 1], kernel, 1, NULL, &items, NULL, 0,
					  NULL, NULL));
		if (launch < 0) {
			OK(clFinish(queues[1]));
			start = now_ms();
		}
	}
	OK(clFinish(queues[0]));
	OK(clFinish(queues[1]));
	fprintf(stderr, "storm: %.3f ms\n", now_ms() - start);
	OK(clEnqueueReadBuffer(rig->queue, rig->buffer, CL_TRUE, 0, sizeof(refused), &refused, 0,
			       NULL, NULL));
	fprintf(stderr, "refused: %d\n", refused);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(struct rig *rig, char **arguments);
	} scenarios[] = {{"file", run_file},	    {"binary", run_binary}, {"storm", storm},
			 {"objects", show_objects}, {"link", show_link},    {"waits", show_waits},
			 {"threads", show_threads}};
	struct rig rig = rig_open_bare(rig_device(), 0);
	char name[256] = "";
	cl_device_fp_config doubles = 0;

	OK(clGetDeviceInfo(rig.device, CL_DEVICE_NAME, sizeof(name), name, NULL));
	clGetDeviceInfo(rig.device, CL_DEVICE_DOUBLE_FP_CONFIG, sizeof(doubles), &doubles, NULL);
	fprintf(stderr, "device: %s\ndoubles: %s\n", name, doubles ? "yes" : "no");
	for (size_t i = 0; argc > 1 && i < sizeof(scenarios) / sizeof(scenarios[0]); i++) {
		if (strcmp(argv[1], scenarios[i].name) == 0) {
			scenarios[i].run(&rig, argv + 2);
			return 0;
		}
	}
	return 2;
}
