/* Keeps the source and options of each build. */
#include "build.h"

struct making {
	struct build *build;
	const struct request *request;
	cl_program program;
	struct build *const *parts;
	struct arena scratch;
	struct unit unit;
};

struct build *build_new(const char *fault)
{
	struct build *build = calloc(1, sizeof(*build));

	if (!build)
		return NULL;
	build->references = 1;
	build->fault = fault;
	pthread_mutex_init(&build->lock, NULL);
	pthread_mutex_init(&build->pools.lock, NULL);
	return build;
}

struct build *build_retain(struct build *build)
{
	build->references++;
	return build;
}

void build_release(struct build *build)
{
	if (!build || --build->references)
		return;
	pools_free(&build->pools);
	if (build->twin)
		next->clReleaseProgram(build->twin);
	arena_free(&build->arena);
	free(build);
}

const char *program_text(struct arena *arena, cl_program program, cl_program_info what)
{
	size_t size = 0;
	cl_int error = next->clGetProgramInfo(program, what, 0, NULL, &size);
	char *text = arena_alloc(arena, error ? 1 : size + 1);

	if (!error && size)
		error = next->clGetProgramInfo(program, what, size, text, NULL);
	if (error)
		arena_fail(arena, "the runtime refused a question about it, with error %d", error);
	return text;
}

static const char *kept(struct build *build, const char *text)
{
	return text ? arena_copy(&build->arena, text, strlen(text)) : NULL;
}

static void keep_unit(struct build *build, struct unit unit)
{
	unit.text = kept(build, unit.text);
	unit.options = kept(build, unit.options);
	unit.unseen = kept(build, unit.unseen);
	*list_add(&build->arena, &build->units) = unit;
}

static void keep_devices(struct build *build, const struct request *request)
{
	for (cl_uint i = 0; request->devices && i < request->device_count; i++)
		*list_add(&build->arena, &build->devices) = request->devices[i];
}

static void flatten(void *context)
{
	struct making *making = context;
	const struct request *request = making->request;
	struct arena *arena = &making->scratch;
	struct header *headers = arena_alloc(arena, request->input_count * sizeof(*headers));
	struct input input = {program_text(arena, making->program, CL_PROGRAM_SOURCE),
			      request->options ? request->options : "", headers, .from_disk = true};

	for (cl_uint i = 0; request->inputs && request->header_names && i < request->input_count;
	     i++) {
		if (request->header_names[i])
			headers[input.header_count++] = (struct header){
				request->header_names[i],
				program_text(arena, request->inputs[i], CL_PROGRAM_SOURCE)};
	}
	making->unit = unit_flatten(arena, &input);
}

static void take_source(void *context)
{
	struct making *making = context;

	keep_devices(making->build, making->request);
	if (arena_try(&making->scratch, flatten, making))
		keep_unit(making->build, making->unit);
	else
		making->build->fault = kept(making->build, making->scratch.reason);
}

static void take_parts(void *context)
{
	const struct making *making = context;
	const struct request *request = making->request;
	struct build *build = making->build;

	keep_devices(build, request);
	build->is_link = true;
	build->link_options = kept(build, request->options);
	for (cl_uint i = 0; i < request->input_count; i++) {
		const struct build *part = making->parts[i];

		if (!part || part->fault)
			build->fault =
				part ? kept(build, part->fault) : "a part of it has no source";
		for (size_t j = 0; part && j < part->units.count; j++)
			keep_unit(build, part->units.at[j]);
	}
}

void build_index_sites(struct build *build)
{
	const size_t count = build->table.formats.count;

	build->sites = arena_alloc(&build->arena, count * sizeof(*build->sites));
	for (size_t i = 0; i < count; i++) {
		const struct format *format = &build->table.formats.at[i];
		const size_t length = strlen(format->strings.at);

		build->sites[i] = (struct site){recorder->text(format->strings.at),
						format->file ? recorder->text(format->file) : 0};
		build->has_open_lines |= length && format->strings.at[length - 1] != '\n';
	}
}

static void take_formats(void *context)
{
	struct build *build = ((struct making *)context)->build;

	build->table = settings.formats;
	build_index_sites(build);
}

static struct build *make(void (*job)(void *context), struct making making)
{
	struct build *build = making.build = build_new(NULL);

	if (build && !arena_try(&build->arena, job, &making))
		build->fault = build->arena.reason;
	arena_free(&making.scratch);
	return build;
}

struct build *build_of_source(cl_program program, const struct request *request)
{
	return make(take_source, (struct making){.request = request, .program = program});
}

struct build *build_of_parts(struct build *const *parts, const struct request *request)
{
	return make(take_parts, (struct making){.request = request, .parts = parts});
}

struct build *build_of_formats(void)
{
	return make(take_formats, (struct making){0});
}

bool build_may_print(const struct build *build)
{
	bool may = build->fault;

	for (size_t i = 0; !may && i < build->units.count; i++)
		may = build->units.at[i].names_printf || build->units.at[i].unseen;
	return may;
}
