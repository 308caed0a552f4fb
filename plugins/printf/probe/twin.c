/* Builds the rewritten program. */
#include "../rewrite/rewrite.h"
#include "build.h"

#include <errno.h>

static const char *const prelude_lines[] = {
#include "printf-device.inc"
};

struct job {
	struct arena arena;
	struct build *build;
	cl_program original;
	cl_context context;
	cl_uint device_count;
	const cl_device_id *devices;
	text_list prelude;
	VEC(cl_program) made; /* all are released at the end */
	cl_program twin;
	const char *table;
};

static void find_devices(struct job *job)
{
	size_t size = 0;

	next->clGetProgramInfo(job->original, CL_PROGRAM_CONTEXT, sizeof(cl_context), &job->context,
			       NULL);
	job->devices = job->build->devices.at;
	job->device_count = (cl_uint)job->build->devices.count;
	if (!job->device_count &&
	    !next->clGetProgramInfo(job->original, CL_PROGRAM_DEVICES, 0, NULL, &size)) {
		cl_device_id *all = arena_alloc(&job->arena, size);

		next->clGetProgramInfo(job->original, CL_PROGRAM_DEVICES, size, all, NULL);
		job->devices = all;
		job->device_count = (cl_uint)(size / sizeof(cl_device_id));
	}
	if (!job->device_count)
		arena_fail(&job->arena, "the runtime does not name its devices");
	for (cl_uint i = 0; i < job->device_count; i++) {
		cl_bool little = CL_TRUE;

		next->clGetDeviceInfo(job->devices[i], CL_DEVICE_ENDIAN_LITTLE, sizeof(little),
				      &little, NULL);
		if (!little != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))
			arena_fail(&job->arena, "its device's byte order is not the host's");
	}
}

/* NVIDIA's compiler gives places in the text that it got, whatever #line says. */
static const char *with_true_place(struct job *job, cl_program program, const char *complaint)
{
	static const char start[] = "<kernel>:";
	char *rest = NULL;

	if (strncmp(complaint, start, strlen(start)) != 0)
		return complaint;

	const uint32_t line = (uint32_t)strtoul(complaint + strlen(start), &rest, 10);
	const char *source = program_text(&job->arena, program, CL_PROGRAM_SOURCE);

	return arena_printf(&job->arena, "%s%s", place_of_line(&job->arena, source, line),
			    *rest ? strchrnul(rest + 1, ':') : "");
}

/* The log's first line that tells of an error. */
static const char *complaint(struct job *job, cl_program program, cl_device_id device)
{
	size_t size = 0;

	if (next->clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size))
		return NULL;

	char *log = arena_alloc(&job->arena, size + 1);

	next->clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
	while (log) {
		const char *line = strsep(&log, "\n");

		if (strcasestr(line, "error"))
			return with_true_place(job, program, line);
	}
	return NULL;
}

static void check(struct job *job, cl_program program, cl_int error)
{
	for (cl_uint i = 0; error && program && i < job->device_count; i++) {
		const char *line = complaint(job, program, job->devices[i]);

		if (line)
			arena_fail(&job->arena, "it did not build once rewritten: %s", line);
	}
	if (error)
		arena_fail(&job->arena, "it did not build once rewritten: error %d", error);
}

/* Its warnings would repeat those of the original. */
static cl_program make(struct job *job, const char *source, const char *options, bool whole)
{
	const char *quiet = arena_printf(&job->arena, "%s -w", options);
	cl_program *program = list_add(&job->arena, &job->made);
	cl_int error = CL_SUCCESS;

	*program = next->clCreateProgramWithSource(job->context, 1, &source, NULL, &error);
	if (!error && whole)
		error = next->clBuildProgram(*program, job->device_count, job->devices, quiet, NULL,
					     NULL);
	else if (!error)
		error = next->clCompileProgram(*program, job->device_count, job->devices, quiet, 0,
					       NULL, NULL, NULL, NULL);
	check(job, *program, error);
	return *program;
}

static const bool *ask_branches(struct job *job, const struct unit *unit)
{
	if (!unit->branches)
		return NULL;

	cl_program question = make(job, branches_question(&job->arena, unit, job->prelude.at),
				   unit->options, true);

	return branches_answer(&job->arena, unit,
			       program_text(&job->arena, question, CL_PROGRAM_KERNEL_NAMES));
}

static cl_program link_units(struct job *job, const char *const *sources)
{
	const struct build *build = job->build;
	cl_program *objects = arena_alloc(&job->arena, build->units.count * sizeof(cl_program));
	cl_int error = CL_SUCCESS;

	for (size_t i = 0; i < build->units.count; i++)
		objects[i] = make(job, sources[i], build->units.at[i].options, false);

	cl_program *program = list_add(&job->arena, &job->made);

	*program = next->clLinkProgram(job->context, job->device_count, job->devices,
				       build->link_options, (cl_uint)build->units.count, objects,
				       NULL, NULL, &error);
	check(job, *program, error);
	return *program;
}

static void refuse_early(struct job *job)
{
	const struct build *build = job->build;

	if (build->fault)
		arena_fail(&job->arena, "%s", build->fault);
	for (size_t i = 0; i < build->units.count; i++) {
		if (build->units.at[i].unseen)
			arena_fail(&job->arena, "%s: " UNSEEN_HEADER, build->units.at[i].unseen);
	}
}

static void read_table(void *context)
{
	const struct job *job = context;

	table_parse(&job->build->arena, &job->build->table, "its format table", job->table);
	build_index_sites(job->build);
}

static void make_twin(void *context)
{
	struct job *job = context;
	struct build *build = job->build;
	const size_t count = build->units.count;
	const bool **taken = arena_alloc(&job->arena, count * sizeof(*taken));

	refuse_early(job);
	find_devices(job);
	if (!settings.filters_items)
		text_put(&job->arena, &job->prelude, "#define GPUPROF_PRINTF_UNFILTERED\n");
	for (size_t i = 0; i < LENGTH(prelude_lines); i++)
		text_put(&job->arena, &job->prelude, prelude_lines[i]);
	for (size_t i = 0; i < count; i++)
		taken[i] = ask_branches(job, &build->units.at[i]);

	const struct rewritten result =
		rewrite(&job->arena, build->units.at, taken, count, job->prelude.at);

	if (!result.sources)
		return;
	job->table = result.table;
	if (!arena_try(&build->arena, read_table, job))
		arena_fail(&job->arena, "%s", build->arena.reason);
	job->twin = build->is_link ? link_units(job, result.sources)
				   : make(job, result.sources[0], build->units.at->options, true);
}

static void say_why(void *context)
{
	struct job *job = context;
	const char *reason = arena_printf(&job->arena, "%s", job->arena.reason);
	const char *names = program_text(&job->arena, job->original, CL_PROGRAM_KERNEL_NAMES);

	recorder->warn("printf is left to the runtime in the program of %.100s%s: %s", names,
		       strlen(names) > 100 ? "..." : "", reason);
}

cl_program build_twin(struct build *build, cl_program original)
{
	const int saved = errno;
	struct job job = {.build = build, .original = original};

	pthread_mutex_lock(&build->lock);
	if (!build->tried && build_may_print(build)) {
		if (!arena_try(&job.arena, make_twin, &job) &&
		    !arena_try(&job.arena, say_why, &job))
			recorder->warn("printf is left to the runtime in a program: %s",
				       job.arena.reason);
		build->twin = job.twin;
	}
	build->tried = true;
	pthread_mutex_unlock(&build->lock);
	for (size_t i = 0; i < job.made.count; i++) {
		if (job.made.at[i] && job.made.at[i] != job.twin)
			next->clReleaseProgram(job.made.at[i]);
	}
	arena_free(&job.arena);
	errno = saved;
	return build->twin;
}
