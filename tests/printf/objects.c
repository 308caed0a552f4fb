/* All that a program can ask of its programs and kernels. The answers are compared with a bare run.
 */
#include "printer.h"

#include <stdatomic.h>
#include <unistd.h>

static const char source[] = "kernel void k(global int *out, int x)\n"
			     "{\n\t*out = x;\n\tprintf(\"k %d %d\\n\", x, BUILD);\n}\n"
			     "kernel void quiet(global int *out) { *out = 9; }\n";

static void run(const struct rig *rig, cl_kernel kernel)
{
	cl_int out = 0;

	rig_launch(rig->queue, kernel, NULL, NULL);
	OK(clEnqueueReadBuffer(rig->queue, rig->buffer, CL_TRUE, 0, sizeof(out), &out, 0, NULL,
			       NULL));
	fflush(stdout);
	say("out %d\n", out);
}

static cl_kernel with_arguments(const struct rig *rig, cl_kernel kernel, cl_int x)
{
	OK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &rig->buffer));
	OK(clSetKernelArg(kernel, 1, sizeof(x), &x));
	return kernel;
}

static void ask_program(const struct rig *rig)
{
	static const cl_program_build_info questions[] = {CL_PROGRAM_BUILD_OPTIONS,
							  CL_PROGRAM_BUILD_LOG};
	char text[4096] = "";
	cl_uint count = 0;

	OK(clGetProgramInfo(rig->program, CL_PROGRAM_SOURCE, sizeof(text), text, NULL));
	say("source %s\n", strcmp(text, source) == 0 ? "as given" : text);
	for (size_t i = 0; i < 2; i++) {
		*text = 0;
		OK(clGetProgramBuildInfo(rig->program, rig->device, questions[i], sizeof(text),
					 text, NULL));
		say("build info [%s]\n", text);
	}
	OK(clGetProgramInfo(rig->program, CL_PROGRAM_REFERENCE_COUNT, sizeof(count), &count, NULL));
	say("references %u\n", count);
}

static void ask_kernel(const struct rig *rig, cl_kernel kernel)
{
	const size_t one = 1, three = 3, two = 2;
	cl_program program = NULL;
	cl_uint count = 0;

	OK(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof(count), &count, NULL));
	OK(clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof(cl_program), &program, NULL));
	say("arguments %u, its program %d\n", count, program == rig->program);
	for (cl_uint i = 0; i <= count; i++) {
		char name[64] = "";
		const cl_int error =
			clGetKernelArgInfo(kernel, i, CL_KERNEL_ARG_NAME, sizeof(name), name, NULL);

		say("argument %u: %d %s\n", i, error, name);
	}
	say("one too far %d\n", clSetKernelArg(kernel, count, sizeof(cl_mem), &rig->buffer));
	say("arguments not set %d\n",
	    clEnqueueNDRangeKernel(rig->queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL));
	with_arguments(rig, kernel, 1);
	say("uneven groups %d\n",
	    clEnqueueNDRangeKernel(rig->queue, kernel, 1, NULL, &three, &two, 0, NULL, NULL));
}

static void use_kernels(const struct rig *rig, cl_kernel kernel)
{
	cl_kernel both[2];
	cl_uint count = 0;

	run(rig, kernel);
	OK(clEnqueueTask(rig->queue, with_arguments(rig, kernel, 2), 0, NULL, NULL));
	OK(clFinish(rig->queue));
	OK(clRetainKernel(kernel));
	OK(clReleaseKernel(kernel));

	cl_kernel clone = clCloneKernel(kernel, &(cl_int){0});

	run(rig, with_arguments(rig, kernel, 3));
	if (clone) {
		run(rig, clone);
		OK(clReleaseKernel(clone));
	}
	OK(clCreateKernelsInProgram(rig->program, 2, both, NULL));
	OK(clGetKernelInfo(both[0], CL_KERNEL_NUM_ARGS, sizeof(count), &count, NULL));
	OK(clSetKernelArg(both[count == 2], 0, sizeof(cl_mem), &rig->buffer));
	run(rig, both[count == 2]);
	run(rig, with_arguments(rig, both[count != 2], 4));
	OK(clReleaseKernel(both[0]));
	OK(clReleaseKernel(both[1]));
}

static void on_built(cl_program program, void *built)
{
	*(_Atomic bool *)built = true;
}

static void await(const _Atomic bool *flag)
{
	while (!*flag)
		usleep(1000);
}

static void rebuild(struct rig *rig)
{
	cl_kernel kernel = kernel_of(rig, source, "-DBUILD=1 -cl-kernel-arg-info");
	_Atomic bool built = false;

	say("refused build %d\n", clBuildProgram(rig->program, 0, NULL, "-DBUILD=3", NULL, &built));
	OK(clReleaseKernel(kernel));
	kernel = MADE(clCreateKernel(rig->program, "k", &error));
	run(rig, with_arguments(rig, kernel, 5));
	OK(clFinish(rig->queue));
	OK(clReleaseKernel(kernel));
	/* A runtime may hold a kernel for a moment after its launch has ended. */
	while (clBuildProgram(rig->program, 0, NULL, "-DBUILD=2", on_built, &built) ==
	       CL_INVALID_OPERATION)
		usleep(1000);
	await(&built);
	kernel = MADE(clCreateKernel(rig->program, "k", &error));
	OK(clReleaseProgram(rig->program));
	run(rig, with_arguments(rig, kernel, 6));
	OK(clReleaseKernel(kernel));
}

void show_link(struct rig *rig, char **arguments)
{
	const char *name = "say.h";
	cl_program header = program_of(rig, "void say(int x);\n");
	cl_program units[] = {
		program_of(rig, "#include \"say.h\"\n"
				"kernel void k(global int *out, int x) { say(*out = x); }\n"),
		program_of(rig, "void say(int x) { printf(\"linked %d\\n\", x); }\n"),
	};
	_Atomic bool linked = false;

	OK(clCompileProgram(units[0], 0, NULL, NULL, 1, &header, &name, NULL, NULL));
	OK(clCompileProgram(units[1], 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));

	cl_program program = MADE(
		clLinkProgram(rig->context, 0, NULL, NULL, 2, units, on_built, &linked, &error));

	await(&linked);
	OK(clReleaseProgram(header));
	OK(clReleaseProgram(units[0]));
	OK(clReleaseProgram(units[1]));

	cl_kernel kernel = MADE(clCreateKernel(program, "k", &error));

	run(rig, with_arguments(rig, kernel, 7));
	OK(clReleaseKernel(kernel));
	OK(clReleaseProgram(program));
}

static void on_context_end(cl_context context, void *ended)
{
	*(_Atomic bool *)ended = true;
}

void show_objects(struct rig *rig, char **arguments)
{
	cl_kernel kernel = kernel_of(rig, source, "-DBUILD=1 -cl-kernel-arg-info");
	static _Atomic bool ended;

	ask_program(rig);
	ask_kernel(rig, kernel);
	use_kernels(rig, kernel);
	OK(clReleaseKernel(kernel));
	OK(clReleaseProgram(rig->program));
	rebuild(rig);

	const bool told = !clSetContextDestructorCallback(rig->context, on_context_end, &ended);

	OK(clReleaseMemObject(rig->buffer));
	OK(clReleaseCommandQueue(rig->queue));
	OK(clReleaseContext(rig->context));
	if (told)
		await(&ended);
	say("the context has ended\n");
}
