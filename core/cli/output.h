/* A sink and where it writes. Functions that return int give 0, or -1 after saying why. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "loader/plugin.h"

struct output {
	struct plugin *sink;
	const char *path; /* "-" for the command's standard stream */
	char *target; /* the regular file that it stands for, with links resolved; or NULL */
	char *temporary;
	FILE *file;
};

/* Finds the target, and whether it could be written, without touching it. */
int output_check(struct output *output);
/* Would writing it destroy `path`? */
bool output_collides(const struct output *output, const char *path);
int output_open(struct output *output, int standard_fd);
/* `status` is the sink's. A file gets its name only if all went well. */
int output_close(struct output *output, int status);

#endif
