/* The profiled program: finding it, starting it, passing signals on, and seeing it end. */
#ifndef RUN_PROGRAM_H
#define RUN_PROGRAM_H

#include "host/memory.h"
#include "spool/layout.h"

#include <sys/types.h>

struct program {
	pid_t pid;
	int channel; /* to the child, until it has called exec */
	bool ended;
	int wait_status;
	uid_t uid; /* its real one at the end */
	int64_t end_ns;
};

/* The file that execvp would run, which the caller frees; or NULL, and errno. */
char *program_find(const char *name);
/* Why a library cannot be preloaded into this file, or NULL. */
const char *program_preload_obstacle(const char *path);

/* Forks a child that waits. From here on, signals for the program are passed on. 0 or -errno. */
int program_hold(struct program *program, char *const *command, const string_vec *environment,
		 struct session *session);
/* Lets it exec. Returns 0, or the errno of that. */
int program_release(struct program *program);
/* Collects one child that has ended, of any kind. Returns its pid, 0 if none has, -1 if none is
 * left. */
pid_t program_reap(struct program *program, int *wait_status);
/* Gives signals their first meanings back, but for `kept`. */
void program_forget(int kept);

#endif
