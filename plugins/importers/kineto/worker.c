/* Passes batches to a second thread. Only one thread at a time is in the reader. */
#include "worker.h"

#include <errno.h>
#include <unistd.h>

/* Fewer events take less time than waking a thread does. */
#define WORTH_A_THREAD 64U

static void take_in(struct worker *worker)
{
	const struct stream_reader *reader = worker->reader;

	for (size_t i = 0; i < worker->batch.count && !worker->status; i++)
		worker->status = reader->event(reader->context, &worker->batch.at[i]);
}

/* An empty batch ends it. */
static void *work(void *context)
{
	struct worker *worker = context;

	while (TEMP_FAILURE_RETRY(sem_wait(&worker->given)) == 0 && worker->batch.count) {
		take_in(worker);
		sem_post(&worker->done);
	}
	return NULL;
}

static bool start(struct worker *worker)
{
	if (!worker->started)
		worker->started = sem_init(&worker->given, 0, 0) == 0 &&
				  sem_init(&worker->done, 0, 0) == 0 &&
				  pthread_create(&worker->thread, NULL, work, worker) == 0;
	return worker->started;
}

int worker_wait(struct worker *worker)
{
	if (worker->busy)
		TEMP_FAILURE_RETRY(sem_wait(&worker->done));
	worker->busy = false;
	return worker->status;
}

void worker_give(struct worker *worker, struct json_batch batch)
{
	worker->batch = batch;
	worker->busy = batch.count >= WORTH_A_THREAD && start(worker);
	if (worker->busy)
		sem_post(&worker->given);
	else
		take_in(worker);
}

void worker_stop(struct worker *worker)
{
	if (!worker->started)
		return;
	worker->batch.count = 0;
	sem_post(&worker->given);
	pthread_join(worker->thread, NULL);
}
