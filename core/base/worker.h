/* Runs one function beside the main thread, which keeps all signals. All zeros is an idle one. */
#ifndef BASE_WORKER_H
#define BASE_WORKER_H

#include <pthread.h>
#include <stdbool.h>

struct worker {
	pthread_t thread;
	bool started;
};

/* False if there is no thread to be had. The caller then does the work itself. */
bool worker_start(struct worker *worker, void *(*work)(void *), void *context);
/* Waits for it, if it was started. */
void worker_join(struct worker *worker);

#endif
