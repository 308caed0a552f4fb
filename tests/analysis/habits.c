/*
 * habits NAME bad|good [WORK]: OpenCL programs with one bad habit, each with a well-written twin.
 * WORK scales the time of the kernel `spin`.
 */
#include "../programs/rig.h"

#include <stdbool.h>
#include <unistd.h>

#define BLOCK (16 << 20)

struct program {
	struct rig rig;
	cl_kernel spin;
	cl_int work;
	bool bad;
};

/* A new `salt` makes a program that no cache has. */
static cl_kernel build(const struct program *program, long salt)
{
	char text[256];
	const char *source = text;

	snprintf(text, sizeof(text),
		 "kernel void spin(global uint *a, int n) {"
		 " uint x = a[0]; while (n--) x = (x ^ x >> 7) * 1664525 + %ld; a[0] = x; }",
		 salt);

	cl_program built =
		MADE(clCreateProgramWithSource(program->rig.context, 1, &source, NULL, &error));

	OK(clBuildProgram(built, 0, NULL, NULL, NULL, NULL));

	cl_kernel kernel = MADE(clCreateKernel(built, "spin", &error));

	OK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &program->rig.buffer));
	return kernel;
}

static void launch(const struct program *program, cl_command_queue queue, cl_int rounds)
{
	rounds *= program->work;
	OK(clSetKernelArg(program->spin, 1, sizeof(rounds), &rounds));
	rig_launch(queue, program->spin, NULL, NULL);
}

static void steady(struct program *program)
{
	for (int i = 0; i < 30; i++)
		launch(program, program->rig.queue, 400000);
}

static void sync_every_launch(struct program *program)
{
	for (int i = 0; i < 100; i++) {
		launch(program, program->rig.queue, 40000);
		if (program->bad) {
			OK(clFinish(program->rig.queue));
			usleep(50);
		}
	}
}

static void tiny_kernels(struct program *program)
{
	for (int i = 0; i < (program->bad ? 3000 : 10); i++)
		launch(program, program->rig.queue, program->bad ? 100 : 30000);
}

static void small_transfers(struct program *program)
{
	static char data[RIG_BUFFER_SIZE];
	const size_t size = program->bad ? 64 : sizeof(data);

	for (size_t at = 0; at < sizeof(data); at += size)
		OK(clEnqueueWriteBuffer(program->rig.queue, program->rig.buffer, CL_TRUE, at, size,
					data + at, 0, NULL, NULL));
	launch(program, program->rig.queue, 100000);
}

static void no_overlap(struct program *program)
{
	static char data[BLOCK];
	const struct rig *rig = &program->rig;
	cl_mem block = MADE(clCreateBuffer(rig->context, CL_MEM_READ_WRITE, BLOCK, NULL, &error));
	cl_command_queue copier = program->bad ? rig->queue : rig_queue(rig, 0);

	for (int i = 0; i < 12; i++) {
		OK(clEnqueueWriteBuffer(copier, block, CL_FALSE, 0, BLOCK, data, 0, NULL, NULL));
		launch(program, rig->queue, 1000000);
	}
	OK(clFinish(copier));
}

static void repeated_build(struct program *program)
{
	for (int i = 0; i < 4; i++) {
		if (program->bad)
			program->spin = build(program, 1);
		launch(program, program->rig.queue, 400000);
		OK(clFinish(program->rig.queue));
	}
}

/* PoCL generates a kernel's code at its first launch. The twin's comes from the cache. */
/* Several kernels, since one's first launch is too little of a run that also builds it. */
static void first_launch(struct program *program)
{
	static const char *const names[] = {"a", "b", "c", "d", "e", "f"};
	char text[512];
	const char *source = text;

	snprintf(text, sizeof(text),
		 "#define K(name) kernel void name(global uint *p, int n) {"
		 " uint x = p[0]; while (n--) x = (x ^ x >> 7) * 1664525 + %ld; p[0] = x; }\n"
		 "K(a) K(b) K(c) K(d) K(e) K(f)",
		 program->bad ? 2 + (long)getpid() : 1);

	cl_program built =
		MADE(clCreateProgramWithSource(program->rig.context, 1, &source, NULL, &error));

	OK(clBuildProgram(built, 0, NULL, NULL, NULL, NULL));
	for (size_t i = 0; i < sizeof(names) / sizeof(names[0]); i++) {
		program->spin = MADE(clCreateKernel(built, names[i], &error));
		OK(clSetKernelArg(program->spin, 0, sizeof(cl_mem), &program->rig.buffer));
		for (int j = 0; j < 10; j++)
			launch(program, program->rig.queue, 200000);
		OK(clFinish(program->rig.queue));
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(struct program *program);
	} habits[] = {
		{"steady", steady},
		{"sync-every-launch", sync_every_launch},
		{"tiny-kernels", tiny_kernels},
		{"small-transfers", small_transfers},
		{"no-overlap", no_overlap},
		{"repeated-build", repeated_build},
		{"first-launch", first_launch},
	};

	for (size_t i = 0; argc >= 3 && i < sizeof(habits) / sizeof(habits[0]); i++) {
		if (strcmp(argv[1], habits[i].name) != 0)
			continue;

		struct program program = {rig_open_bare(rig_device(), 0), NULL,
					  argc > 3 ? (cl_int)strtol(argv[3], NULL, 10) : 1,
					  strcmp(argv[2], "bad") == 0};

		program.spin = build(&program, 1);
		habits[i].run(&program);
		OK(clFinish(program.rig.queue));
		return 0;
	}
	fputs("usage: habits NAME bad|good [WORK]\n", stderr);
	return 2;
}
