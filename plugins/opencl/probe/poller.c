/* The threads that sweep while no call of the program's would. */
#include "poller.h"
#include "guest/threads.h"

#include "collect.h"

#include <unistd.h>

struct poller {
	useconds_t period_us;
	void (*sweep)(void);
	_Atomic bool running;
};

static void sweep_all(void)
{
	sweep_after_wait(NULL, NULL, 0);
}

static struct poller eager = {1000, sweep_all}, watcher = {100000, sweep_and_watch};

/* Held over each sweep. Recursive, since a destructor callback may call exit(). */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static bool stopped;

static bool any_held(void)
{
	const struct queue *queue = queues;

	while (queue && queue->added == queue->removed)
		queue = queue->older;
	return queue != NULL;
}

static void *poll_queues(void *context)
{
	struct poller *poller = context;

	do {
		usleep(poller->period_us);
		pthread_mutex_lock(&lock);

		const bool stopping = stopped;

		if (!stopping)
			poller->sweep();
		pthread_mutex_unlock(&lock);
		if (stopping)
			break;
		/* In this order, so that a start between the two is not missed. */
		poller->running = false;
	} while (any_held() && !atomic_exchange(&poller->running, true));
	return NULL;
}

static void start(struct poller *poller)
{
	if (!atomic_exchange(&poller->running, true) &&
	    !thread_start_quiet("gpuprof-opencl", poll_queues, poller))
		poller->running = false;
}

void poller_start(void)
{
	if (any_held())
		start(&eager);
}

void poller_watch(void)
{
	if (!watcher.running)
		start(&watcher);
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
	eager.running = watcher.running = false;
}
