/* What is kept beside the program's own objects, for as long as it holds them. */
#ifndef PRINTF_OBJECTS_H
#define PRINTF_OBJECTS_H

#include "build.h"

/* It starts each of the two below. */
struct object {
	const void *handle;
	size_t references;
};

struct objects {
	void *_Atomic root;
};

struct program {
	struct object object; /* each of its struct kernel has a reference too */
	bool has_source;
	struct build *_Atomic build; /* NULL if there is nothing to do or to say */
};

struct kernel {
	struct object object;
	cl_program program;
	struct build *build;
	cl_kernel twin; /* the kernel itself, if it has an argument for the buffer */
	cl_uint buffer_index;
	bool prints, wanted;
	_Atomic bool astray; /* the twin refused an argument */
	uint32_t label;
	pthread_mutex_t lock; /* over setting the buffer and enqueueing */
	char name[];
};

/* With one reference. Returns false without memory. */
bool object_add(struct objects *objects, struct object *object, const void *handle);
/* These give NULL for an unknown handle. The caller's own reference keeps the result alive. */
void *object_find(struct objects *objects, const void *handle);
void object_retain(struct objects *objects, const void *handle);
/* Returns the object if that was its last reference. Call it before the runtime's release. */
void *object_release(struct objects *objects, const void *handle);
void objects_after_fork(void);

/* programs.c and kernels.c */
extern struct objects programs, kernels;
void program_release(cl_program handle);
/* Why the twin cannot stand in for the kernel, or NULL. */
const char *kernel_fault(const struct kernel *kernel);

#endif
