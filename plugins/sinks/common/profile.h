/* The run as a tree of calls, with a command as the leaf under the stack that enqueued it. */
#ifndef SINKS_COMMON_PROFILE_H
#define SINKS_COMMON_PROFILE_H

#include "host/map.h"

#include <gpuprof/sink.h>

enum measure {
	MEASURE_GPU,
	MEASURE_COMMANDS,
	MEASURE_WAIT,
	MEASURE_IDLE, /* after start-up */
	MEASURE_STARTUP,
	MEASURE_BUILD,
	MEASURES,
};

/* Ends with NULL. */
extern const char *const measure_names[MEASURES + 1];

/* A line of code, a function without lines, or a command. Addresses in one of those are merged. */
struct profile_place {
	uint32_t id; /* from 1 */
	uint32_t line;
	char *name; /* the function or the command, or else what stands for it */
	char *file; /* the source or else the binary; NULL for a command */
	char *title; /* "step (train.py:35)" */
	char *text; /* of the line, or NULL */
	bool own, native, command;
};

struct profile_node {
	uint32_t id; /* from 0 */
	const struct profile_node *caller;
	struct profile_place *place;
	int64_t values[MEASURES]; /* its own, without its callees' */
};

/* All zeros is an empty one. */
struct profile {
	struct map places, nodes; /* a caller comes before its callees */
	VEC(struct profile_node *) by_stack;
	bool measured[MEASURES];
};

/* Returns 0 or -errno. */
int profile_read(struct profile *profile, const struct gpuprof_report *report);
void profile_free(struct profile *profile);

#endif
