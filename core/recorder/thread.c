/* Each thread's state and chunk. A thread that ends leaves both to the next one that starts. */
#include "recorder/internal.h"

#include <pthread.h>
#include <unistd.h>

#define CORRELATION_BLOCK 4096

__thread struct thread *current_thread;

static pthread_key_t exit_key;
static struct thread *spares, *newest;

void thread_settle(struct thread *thread)
{
	struct session *session = process.session;

	session->spent_ns[false] +=
		thread->spent_ns[false] + (int64_t)thread->records * session->record_ns;
	session->spent_ns[true] += thread->spent_ns[true];
	thread->spent_ns[false] = thread->spent_ns[true] = thread->records = 0;
}

static void retire(void *state)
{
	struct thread *thread = state;

	process_notice_fork();
	while (thread->depth)
		range_pop();
	if (thread->announced)
		thread_withdraw_call(thread, thread->announced);
	thread_settle(thread);
	thread->track = thread->internal = 0;
	thread->call = thread->stack = 0;
	thread->principal = NULL;
	current_thread = NULL;
	process_lock();
	thread->next_spare = spares;
	spares = thread;
	process_unlock();
}

bool threads_start(void)
{
	return pthread_key_create(&exit_key, retire) == 0;
}

static uint32_t own_track(void)
{
	return recorder_api.thread_track(gettid());
}

struct thread *thread_adopt(void)
{
	if (process.off & OFF_FOR_GOOD)
		return NULL;
	process_lock();

	struct thread *thread = spares;

	if (thread) {
		spares = thread->next_spare;
	} else {
		thread = pool_take(sizeof(*thread), CACHE_LINES);
		if (thread) {
			*thread = (struct thread){.older = newest};
			newest = thread;
		}
	}
	if (thread)
		pthread_setspecific(exit_key, thread);
	else if (!process.off)
		spool_count_loss("no_memory", 1, 0);
	process_unlock();
	if (thread)
		thread->track = own_track();
	current_thread = thread;
	return thread;
}

static void set_chunk(struct thread *thread, struct spool_chunk *chunk)
{
	thread->chunk = chunk;
	thread->cursor = chunk ? (uint8_t *)chunk->data : NULL;
	thread->limit = chunk ? thread->cursor + SPOOL_CHUNK_ROOM : NULL;
}

bool thread_refill(struct thread *thread)
{
	if (!thread->track)
		thread->track = own_track();
	thread_settle(thread);
	process_lock();
	dictionary_flush();
	if (thread->chunk)
		spool_seal(thread->chunk_index);
	set_chunk(thread, spool_claim(CHUNK_OPEN, &thread->chunk_index));
	process_unlock();
	return thread->chunk != NULL;
}

uint64_t thread_new_correlation(struct thread *thread)
{
	if (UNLIKELY(thread->next_correlation == thread->last_correlation)) {
		process_lock();
		thread->next_correlation = process.correlations;
		process.correlations += CORRELATION_BLOCK;
		thread->last_correlation = process.correlations;
		if (process.header)
			process.header->correlations = process.correlations;
		process_unlock();
	}
	return ++thread->next_correlation;
}

/* The caller need not be the thread that forked. */
void threads_after_fork(void)
{
	for (struct thread *thread = newest; thread; thread = thread->older) {
		set_chunk(thread, NULL);
		thread->spent_ns[false] = thread->spent_ns[true] = thread->records = 0;
		/* The child is inside its parent's ranges, and writes them when it first records.
		 */
		thread->track = thread->written = 0;
		thread->range = 0;
		thread->principal = NULL;
		thread->announced = NULL;
		thread->slot = NULL;
	}
}
