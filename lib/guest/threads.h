/* A probe's own threads, and what it has to undo in a forked child. */
#ifndef GUEST_THREADS_H
#define GUEST_THREADS_H

#include <stdbool.h>
#include <sys/types.h>

/*
 * Starts a detached thread that takes none of the program's signals. `name`, of up to 15 bytes, is
 * what a debugger shows. It keeps errno.
 */
bool thread_start_quiet(const char *name, void *(*run)(void *context), void *context);

/* Has `in_child` called in each forked child. A probe can have one such function. */
bool fork_watch(void (*in_child)(void));
/*
 * _Fork and clone run no fork handlers, so call this first in an exit handler or a destructor.
 * Never call it on the way to _exit: a child of vfork shares its parent's memory.
 */
void fork_catch_up(void);

#endif
