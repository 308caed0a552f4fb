/* A sink and where it writes. Functions that return int give 0, or -1 after saying why. */
#ifndef REPORT_OUTPUT_H
#define REPORT_OUTPUT_H

#include "loader/registry.h"

struct output {
	struct plugin *sink;
	const char *path; /* "-" for the command's standard stream */
	char *target; /* the regular file that it stands for, with links resolved; or NULL */
	bool stays_open; /* for a series of windows */
	void *state; /* the sink's, if so */
	int stream; /* one that is named stays open, lest its reader see an end; 0 for none */
	char *temporary;
	FILE *file;
	char *buffer;
	VEC(struct output) siblings; /* these own their paths */
	VEC(FILE *) sibling_files;
};

/* Sets `sink` and `path` from the value of -f: FORMAT, FORMAT=PATH or PATH. */
int output_choose(struct output *output, const plugin_vec *plugins, const char *format);
/* Finds the target, and whether it could be written, without touching it. */
int output_check(struct output *output);
/* Asks the sink whether it can work as it is set. */
int output_check_options(const struct output *output);
/* Would writing it destroy `path`? */
bool output_collides(const struct output *output, const char *path);
int output_open(struct output *output, int standard_fd);
/* Points `report` at the open output. */
void output_lend(const struct output *output, struct gpuprof_report *report);
/* `status` is the sink's. Files get their names only if all went well. */
int output_close(struct output *output, int status);
void output_free(struct output *output);

#endif
