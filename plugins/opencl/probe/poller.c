/* The thread that sweeps while no call of the program's would. */
#include "poller.h"
#include "guest/threads.h"

#include "collect.h"

#include <unistd.h>

#define PERIOD_US 1000

/* Held over each sweep. Recursive, since a destructor callback may call exit(). */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static bool stopped;
static _Atomic bool running;

static bool any_held(void)
{
	const struct queue *queue = queues;

	while (queue && queue->added == queue->removed)
		queue = queue->older;
	return queue != NULL;
}

static void *poll_queues(void *unused)
{
	do {
		usleep(PERIOD_US);
		pthread_mutex_lock(&lock);

		const bool stopping = stopped;

		if (!stopping)
			sweep_after_wait(NULL, NULL, 0);
		pthread_mutex_unlock(&lock);
		if (stopping)
			break;
		/* In this order, so that a start between the two is not missed. */
		running = false;
	} while (any_held() && !atomic_exchange(&running, true));
	return NULL;
}

void poller_start(void)
{
	if (any_held() && !atomic_exchange(&running, true) &&
	    !thread_start_quiet("gpuprof-opencl", poll_queues, NULL))
		running = false;
}

void poller_stop(void)
{
	pthread_mutex_lock(&lock);
	stopped = true;
	pthread_mutex_unlock(&lock);
}

void poller_after_fork(void)
{
	lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	running = false;
}
