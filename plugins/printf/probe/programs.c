/* Notes how each program is made. Its twin waits for its first kernel, when it is known to be good.
 */
#include "objects.h"

typedef void (*program_fn)(cl_program program, void *data);

struct objects programs;

/* Takes the reference to `build`. */
static cl_program note(cl_program handle, bool has_source, struct build *build)
{
	struct program *program = handle ? malloc(sizeof(*program)) : NULL;

	if (program)
		*program = (struct program){.has_source = has_source, .build = build};
	if (!program || !object_add(&programs, &program->object, handle)) {
		build_release(build);
		free(program);
	}
	return handle;
}

static cl_program create_with_source(cl_context context, cl_uint count, const char **strings,
				     const size_t *lengths, cl_int *error)
{
	return note(next->clCreateProgramWithSource(context, count, strings, lengths, error), true,
		    NULL);
}

static cl_program create_with_binary(cl_context context, cl_uint count, const cl_device_id *devices,
				     const size_t *lengths, const unsigned char **binaries,
				     cl_int *status, cl_int *error)
{
	return note(next->clCreateProgramWithBinary(context, count, devices, lengths, binaries,
						    status, error),
		    false, build_new("it was made from a binary"));
}

static cl_program create_with_il(cl_context context, const void *il, size_t length, cl_int *error)
{
	return note(next->clCreateProgramWithIL(context, il, length, error), false,
		    build_new("it was made from SPIR-V or another intermediate language"));
}

static cl_int retain(cl_program handle)
{
	object_retain(&programs, handle);
	return next->clRetainProgram(handle);
}

void program_release(cl_program handle)
{
	struct program *program = object_release(&programs, handle);

	if (program)
		build_release(program->build);
	free(program);
}

static cl_int release(cl_program handle)
{
	program_release(handle);
	return next->clReleaseProgram(handle);
}

/* The new build is in place before the call, since its callback may make kernels. */
struct change {
	struct program *program;
	struct build *before;
};

static struct change change_begin(cl_program handle, const struct request *request, bool whole)
{
	struct program *program = object_find(&programs, handle);

	if (!program || !program->has_source)
		return (struct change){0};

	struct build *build = build_of_source(handle, request);

	if (build && whole && !build_may_print(build)) {
		build_release(build);
		build = NULL;
	}
	object_retain(&programs, handle);
	return (struct change){program, atomic_exchange(&program->build, build)};
}

static cl_int change_end(struct change change, cl_program handle, cl_int error)
{
	const bool refused =
		error && error != CL_BUILD_PROGRAM_FAILURE && error != CL_COMPILE_PROGRAM_FAILURE;

	if (!change.program)
		return error;
	build_release(refused ? atomic_exchange(&change.program->build, change.before)
			      : change.before);
	program_release(handle);
	return error;
}

static cl_int build_program(cl_program handle, cl_uint count, const cl_device_id *devices,
			    const char *options, program_fn notify, void *data)
{
	const struct request request = {count, devices, .options = options};
	const struct change change = change_begin(handle, &request, true);

	return change_end(change, handle,
			  next->clBuildProgram(handle, count, devices, options, notify, data));
}

static cl_int compile_program(cl_program handle, cl_uint count, const cl_device_id *devices,
			      const char *options, cl_uint header_count, const cl_program *headers,
			      const char **names, program_fn notify, void *data)
{
	const struct request request = {count, devices, options, header_count, headers, names};
	const struct change change = change_begin(handle, &request, false);

	return change_end(change, handle,
			  next->clCompileProgram(handle, count, devices, options, header_count,
						 headers, names, notify, data));
}

/*
 * A link's callback may come before or after the call returns, and the first of the two notes the
 * program. Runtimes differ in when and whether they call it, so a link that has one is never freed.
 */
struct link {
	struct link *older;
	pthread_mutex_t lock;
	struct build *build;
	program_fn notify;
	void *data;
};

static struct link *_Atomic links_with_callbacks;

static void link_seen(struct link *link, cl_program handle)
{
	pthread_mutex_lock(&link->lock);
	if (link->build)
		note(handle, false, link->build);
	link->build = NULL;
	pthread_mutex_unlock(&link->lock);
}

static void on_linked(cl_program handle, void *context)
{
	struct link *link = context;

	if (handle)
		link_seen(link, handle);
	link->notify(handle, link->data);
}

static struct build *build_of_link(const struct request *request)
{
	struct build **parts = calloc(request->input_count, sizeof(*parts));

	for (cl_uint i = 0; parts && i < request->input_count; i++) {
		const struct program *input = object_find(&programs, request->inputs[i]);

		parts[i] = input ? input->build : NULL;
	}

	struct build *build = parts ? build_of_parts(parts, request) : NULL;

	free(parts);
	return build;
}

static cl_program link_program(cl_context context, cl_uint count, const cl_device_id *devices,
			       const char *options, cl_uint input_count, const cl_program *inputs,
			       program_fn notify, void *data, cl_int *error)
{
	const struct request request = {count, devices, options, input_count, .inputs = inputs};
	struct link *link = inputs && input_count ? malloc(sizeof(*link)) : NULL;

	if (!link)
		return next->clLinkProgram(context, count, devices, options, input_count, inputs,
					   notify, data, error);
	*link = (struct link){NULL, PTHREAD_MUTEX_INITIALIZER, build_of_link(&request), notify,
			      data};

	cl_program handle =
		next->clLinkProgram(context, count, devices, options, input_count, inputs,
				    notify ? on_linked : NULL, notify ? link : data, error);

	link_seen(link, handle);
	if (notify)
		link->older = atomic_exchange(&links_with_callbacks, link);
	else
		free(link);
	return handle;
}

void programs_hook(cl_icd_dispatch *table)
{
	table->clCreateProgramWithSource = create_with_source;
	table->clCreateProgramWithBinary = create_with_binary;
	table->clCreateProgramWithIL = create_with_il;
	table->clRetainProgram = retain;
	table->clReleaseProgram = release;
	table->clBuildProgram = build_program;
	table->clCompileProgram = compile_program;
	table->clLinkProgram = link_program;
}
