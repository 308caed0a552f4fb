/* Starts and joins the core's few threads. */
#include "base/worker.h"

#include <signal.h>

bool worker_start(struct worker *worker, void *(*work)(void *), void *context)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	worker->started = pthread_create(&worker->thread, NULL, work, context) == 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return worker->started;
}

void worker_join(struct worker *worker)
{
	if (worker->started)
		pthread_join(worker->thread, NULL);
	worker->started = false;
}
