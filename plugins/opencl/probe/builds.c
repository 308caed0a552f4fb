/* Times builds, with an attribute that is equal for two builds of the same thing. */
#include "guest/hash.h"
#include "probe.h"

#include <errno.h>
#include <string.h>

struct build {
	struct gpuprof_call call;
	bool timing;
	uint32_t label;
	uint64_t hash; /* 0 for a program without source */
};

/* Returns 0 if the answer is empty. */
static uint64_t hash_answer(uint64_t hash, cl_program program, cl_program_info what)
{
	size_t size = 0;
	char *answer =
		next.clGetProgramInfo(program, what, 0, NULL, &size) == CL_SUCCESS && size > 1
			? malloc(size)
			: NULL;
	const bool known =
		answer && next.clGetProgramInfo(program, what, size, answer, NULL) == CL_SUCCESS;

	hash = known ? hash_stable(hash, answer, size) : 0;
	free(answer);
	return hash;
}

static void build_begin(struct build *build, enum call_number number, cl_program program,
			cl_uint device_count, const cl_device_id *devices, const char *options)
{
	const int saved = errno;
	uint64_t hash = program && recorder->recording()
				? hash_answer(HASH_STABLE_START, program, CL_PROGRAM_SOURCE)
				: 0;

	if (hash) {
		hash = hash_stable(hash, options, options ? strlen(options) : 0);
		hash = devices ? hash_stable(hash, devices, device_count * sizeof(cl_device_id))
			       : hash_answer(hash, program, CL_PROGRAM_DEVICES);
	}
	errno = saved;
	/* Short enough for every JSON reader. */
	build->hash = hash >> 11;
	build->label = recorder->call_label(BACKEND, GPUPROF_CATEGORY_API, call_names[number],
					    GPUPROF_ROLE_BUILD);
	build->timing = recorder->call_begin(&build->call);
	if (build->timing) {
		recorder->call_stack();
		recorder->announce_call(&build->call, build->label);
	}
}

static cl_int build_end(const struct build *build, cl_int error)
{
	if (!build->timing)
		return error;

	const struct gpuprof_entry_attribute program = {recorder->text("program"),
							GPUPROF_ATTRIBUTE_UINT, build->hash};
	const struct gpuprof_entry details = {
		.size = sizeof(details),
		.label = build->label,
		.status = error ? error_status(error) : 0,
		.attributes = &program,
		.attribute_count = build->hash != 0,
	};

	recorder->call_end_with(&build->call, &details);
	return error;
}

cl_int build_program(cl_program program, cl_uint device_count, const cl_device_id *devices,
		     const char *options, program_fn notify, void *data)
{
	struct build build;

	build_begin(&build, CALL_clBuildProgram, program, device_count, devices, options);
	return build_end(&build, inner.clBuildProgram(program, device_count, devices, options,
						      notify, data));
}

cl_int compile_program(cl_program program, cl_uint device_count, const cl_device_id *devices,
		       const char *options, cl_uint header_count, const cl_program *headers,
		       const char **header_names, program_fn notify, void *data)
{
	struct build build;

	/* With other headers, the same source is another program. */
	build_begin(&build, CALL_clCompileProgram, header_count ? NULL : program, device_count,
		    devices, options);
	return build_end(&build,
			 inner.clCompileProgram(program, device_count, devices, options,
						header_count, headers, header_names, notify, data));
}
