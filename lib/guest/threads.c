/* Starts threads with all signals blocked, and tells a child by its pid. */
#include "guest/threads.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static void (*handler)(void);
static pid_t own_pid;

struct start {
	char name[16];
	void *(*run)(void *context);
	void *context;
};

/* It names itself, so that it never works under the name of the program's thread. */
static void *begin(void *allocated)
{
	const struct start start = *(struct start *)allocated;

	prctl(PR_SET_NAME, start.name);
	free(allocated);
	return start.run(start.context);
}

bool thread_start_quiet(const char *name, void *(*run)(void *context), void *context)
{
	const int saved = errno;
	struct start *start = malloc(sizeof(*start));
	sigset_t all, before;
	pthread_t thread;

	errno = saved;
	if (!start)
		return false;
	*start = (struct start){"", run, context};
	memcpy(start->name, name, strnlen(name, sizeof(start->name) - 1));
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	const bool started = pthread_create(&thread, NULL, begin, start) == 0;

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (started) {
		/* It may not have run yet. */
		pthread_setname_np(thread, name);
		pthread_detach(thread);
	} else {
		free(start);
	}
	errno = saved;
	return started;
}

static void enter_child(void)
{
	own_pid = getpid();
	handler();
}

bool fork_watch(void (*in_child)(void))
{
	handler = in_child;
	own_pid = getpid();
	return pthread_atfork(NULL, NULL, enter_child) == 0;
}

void fork_catch_up(void)
{
	if (handler && getpid() != own_pid)
		enter_child();
}
