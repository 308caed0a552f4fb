/*
 * Marks: tell gpuprof what your program is doing. For C and C++.
 *
 * There is nothing to link (before glibc 2.34, -ldl), and outside gpuprof each does nothing.
 */
#ifndef GPUPROF_MARK_H
#define GPUPROF_MARK_H

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/auxv.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Compiled into programs, so it never changes. */
struct gpuprof_marks {
	void (*range_push)(const char *name);
	void (*range_pop)(void);
	void (*counter)(const char *name, double value);
	void (*set_paused)(int paused);
};

static __inline__ const struct gpuprof_marks *gpuprof_marks_find(void)
{
	static const struct gpuprof_marks none = {NULL, NULL, NULL, NULL};
	static const struct gpuprof_marks *found;
	const struct gpuprof_marks *marks = __atomic_load_n(&found, __ATOMIC_ACQUIRE);

	if (!marks) {
		const int saved = errno;
		const char *path = getauxval(AT_SECURE) ? NULL : getenv("GPUPROF_RECORDER");
		void *library = path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;

		if (library)
			marks = (const struct gpuprof_marks *)dlsym(library, "gpuprof_marks_v1");
		if (!marks)
			marks = &none;
		__atomic_store_n(&found, marks, __ATOMIC_RELEASE);
		errno = saved;
	}
	return marks;
}

/* Opens a range on this thread. Ranges nest. The name is copied. */
static __inline__ void gpuprof_range_push(const char *name)
{
	const struct gpuprof_marks *marks = gpuprof_marks_find();

	if (marks->range_push)
		marks->range_push(name);
}

/* Closes this thread's innermost range. */
static __inline__ void gpuprof_range_pop(void)
{
	const struct gpuprof_marks *marks = gpuprof_marks_find();

	if (marks->range_pop)
		marks->range_pop();
}

/* Records a sample of a counter of your own. */
static __inline__ void gpuprof_counter(const char *name, double value)
{
	const struct gpuprof_marks *marks = gpuprof_marks_find();

	if (marks->counter)
		marks->counter(name, value);
}

/* Stops recording in this process. Pauses do not nest. */
static __inline__ void gpuprof_pause(void)
{
	const struct gpuprof_marks *marks = gpuprof_marks_find();

	if (marks->set_paused)
		marks->set_paused(1);
}

/* Starts recording again, or for the first time under `gpuprof run --paused`. */
static __inline__ void gpuprof_resume(void)
{
	const struct gpuprof_marks *marks = gpuprof_marks_find();

	if (marks->set_paused)
		marks->set_paused(0);
}

#ifdef __cplusplus
}
#endif

#endif
