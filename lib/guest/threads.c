/* Starts threads with all signals blocked, and tells a child by its pid. */
#include "guest/threads.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static void (*handler)(void);
static pid_t own_pid;

bool thread_start_quiet(const char *name, void *(*run)(void *context), void *context)
{
	const int saved = errno;
	sigset_t all, before;
	pthread_t thread;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	const bool started = pthread_create(&thread, NULL, run, context) == 0;

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (started) {
		pthread_setname_np(thread, name);
		pthread_detach(thread);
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
