/* One build, compilation or link that the program asked for, and its twin. */
#ifndef PRINTF_BUILD_H
#define PRINTF_BUILD_H

#include "../rewrite/unit.h"
#include "pool.h"

/* The recorder's ids for a format's strings. */
struct site {
	uint32_t format, file;
};

struct build {
	_Atomic size_t references;
	struct arena arena;
	VEC(struct unit) units;
	VEC(cl_device_id) devices; /* none stands for all */
	bool is_link;
	const char *link_options;
	const char *fault; /* why there can be no twin */

	pthread_mutex_t lock; /* over making the twin */
	bool tried;
	cl_program twin;
	struct table table;
	struct site *sites; /* one for each format */
	bool has_open_lines; /* a format does not end its line */
	struct pools pools;
};

/* What the program passed. */
struct request {
	cl_uint device_count;
	const cl_device_id *devices;
	const char *options;
	cl_uint input_count; /* of a compilation's headers, or a link's programs */
	const cl_program *inputs;
	const char **header_names;
};

/* These give NULL without memory. `fault` is a constant or NULL. */
struct build *build_new(const char *fault);
struct build *build_of_source(cl_program program, const struct request *request);
/* parts[i] belongs to the request's input i, and may be NULL. */
struct build *build_of_parts(struct build *const *parts, const struct request *request);
/* For a kernel that takes the buffer itself. */
struct build *build_of_formats(void);

/* Sets what follows from `table`. For use in a job of the build's arena. */
void build_index_sites(struct build *build);
bool build_may_print(const struct build *build);
struct build *build_retain(struct build *build);
void build_release(struct build *build);

/* In a job of the arena. */
const char *program_text(struct arena *arena, cl_program program, cl_program_info what);

/* twin.c. Builds it at the first call, and warns if that fails. NULL if there is none. */
cl_program build_twin(struct build *build, cl_program original);

#endif
