/* Finds the recordings that this user has running, for the subcommands that watch or steer one. */
#ifndef RUN_RUNNING_H
#define RUN_RUNNING_H

#include "host/memory.h"
#include "spool/layout.h"

#include <sys/types.h>

struct running {
	pid_t pid; /* gpuprof's */
	pid_t program; /* the one that it started or watches; 0 for none */
	char *capture, *spool; /* absolute paths */
	string_vec command;
	byte_vec facts; /* all that the run says of itself */
	struct session *session; /* mapped, and shared with the run */
};

typedef VEC(struct running) running_vec;

/* For the run itself: leaves `facts` in its spool, where the others find them. 0 or -errno. */
int running_announce(const char *spool, const byte_vec *facts);

/* All of this user's, by pid. */
void running_list(running_vec *runs);
void running_list_free(running_vec *runs);
/*
 * The run of a process, given in decimal: gpuprof itself, its program, or a descendant of that.
 * Returns 0, or -1 after saying why. Free it either way.
 */
int running_find(struct running *run, const char *pid);
/* The same for gpuprof's own pid, without a word. False unless it is recording. */
bool running_load(struct running *run, pid_t pid);
/* Has it stopped recording, or died? */
bool running_has_ended(const struct running *run);
void running_free(struct running *run);

#endif
