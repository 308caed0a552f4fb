/* A thread that takes in one batch of events while the next is read and parsed. */
#ifndef KINETO_WORKER_H
#define KINETO_WORKER_H

#include "stream.h"

#include <pthread.h>
#include <semaphore.h>

/* Set `reader`, and leave the rest 0. */
struct worker {
	const struct stream_reader *reader;
	struct json_batch batch;
	int status;
	bool started, busy;
	pthread_t thread;
	sem_t given, done;
};

/* Returns once the reader is free, with the first status that it returned. */
int worker_wait(struct worker *worker);
/* After worker_wait. The batch must last until the next. */
void worker_give(struct worker *worker, struct json_batch batch);
/* After worker_wait. */
void worker_stop(struct worker *worker);

#endif
