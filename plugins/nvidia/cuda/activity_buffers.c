/*
 * Lends CUPTI its activity buffers, and empties them from a thread.
 *
 * CUPTI's callbacks only move buffers between two lists: it holds its own locks while it calls
 * them, and reading a record may call the driver.
 */
#include "probe.h"

#include <pthread.h>
#include <semaphore.h>

#define FLUSH_PERIOD_NS (50 * NS_PER_MS)
#define HURRIED_PERIOD_NS NS_PER_MS
#define HANDOVER_LIMIT_NS (100 * NS_PER_MS)
#define FINISH_LIMIT_NS (10 * NS_PER_S)
#define MAX_SPARE 16
#define MOST_GROWTH 4

/*
 * A program may register callbacks of its own. One that does so later gets our buffers and frees
 * them, so the bytes come first. From one that did so earlier we get buffers of another size.
 * Only as much of it is lent, and so touched, as the program's pace calls for.
 */
struct buffer {
	uint8_t bytes[LARGEST_BUFFER];
	struct buffer *next;
	size_t used;
	enum flush_kind flush;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer *spare, *full, **end_of_full = &full;
static size_t spare_count;

/* For calls into CUPTI that need it attached, and for reading records. */
static pthread_mutex_t flush_lock = PTHREAD_MUTEX_INITIALIZER;

static sem_t woken, asked, answered;
static _Atomic bool work_expected, ending;
static _Atomic enum flush_kind forcing;

static bool is_our_size(size_t size)
{
	return (size + BUFFER_SLACK) % (SMALLEST_BUFFER + BUFFER_SLACK) == 0;
}

/*
 * A buffer is to hold what comes in half a period. A thread's last one tells its pace, unless a
 * flush took that back before it was full. It grows in steps, since a short burst may be long work.
 */
static size_t next_size(void)
{
	static THREAD_LOCAL struct {
		int64_t units, lent_ns;
		uint32_t flushes;
	} last;
	const int64_t unit = SMALLEST_BUFFER + BUFFER_SLACK, now_ns = clock_ns();
	const uint32_t flushes = pending_flushes();
	const int64_t wanted = last.units * (FLUSH_PERIOD_NS / 2) / MAX(now_ns - last.lent_ns, 1);
	const int64_t allowed = last.flushes == flushes ? last.units * MOST_GROWTH : last.units;

	last.units = MAX(MIN(MIN(wanted, allowed), (LARGEST_BUFFER + BUFFER_SLACK) / unit), 1);
	last.lent_ns = now_ns;
	last.flushes = flushes;
	return (size_t)(last.units * unit - BUFFER_SLACK);
}

void CUPTIAPI buffers_lend(uint8_t **bytes, size_t *size, size_t *most_records)
{
	pthread_mutex_lock(&lock);

	struct buffer *buffer = spare;

	if (buffer) {
		spare = buffer->next;
		spare_count--;
	}
	pthread_mutex_unlock(&lock);
	if (!buffer)
		buffer = malloc(sizeof(*buffer));
	*bytes = buffer ? buffer->bytes : NULL;
	*size = buffer ? next_size() : 0;
	if (buffer)
		pending_lend(buffer->bytes, *size);
	*most_records = 0;
}

void CUPTIAPI buffers_take_back(CUcontext context, uint32_t stream, uint8_t *bytes, size_t size,
				size_t used)
{
	struct buffer *buffer = (struct buffer *)bytes;

	if (bytes && !is_our_size(size))
		recorder->warn("the program uses CUPTI itself, and gpuprof has taken its records; "
			       "[nvidia] cuda = no leaves them to it");
	if (!bytes || !is_our_size(size))
		return;
	buffer->next = NULL;
	buffer->used = used;
	buffer->flush = forcing;
	work_expected = false;
	pthread_mutex_lock(&lock);
	*end_of_full = buffer;
	end_of_full = &buffer->next;
	pthread_mutex_unlock(&lock);
}

static void keep_or_free(struct buffer *buffer)
{
	pthread_mutex_lock(&lock);

	const bool keep = spare_count < MAX_SPARE;

	if (keep) {
		buffer->next = spare;
		spare = buffer;
		spare_count++;
	}
	pthread_mutex_unlock(&lock);
	if (!keep)
		free(buffer);
}

/* Only CUPTI knows a record's size, so there is no way past one that it cannot read. */
static void read_records(struct buffer *buffer)
{
	CUpti_Activity *record = NULL;
	CUptiResult result = CUPTI_SUCCESS;
	size_t read = 0; /* the bytes before the last good record, and one of its own */

	while (!(result = cupti.cuptiActivityGetNextRecord(buffer->bytes, buffer->used, &record))) {
		work_record(record, buffer->flush);
		read = (size_t)((uint8_t *)record - buffer->bytes) + 1;
	}
	if (result == CUPTI_ERROR_MAX_LIMIT_REACHED)
		return;
	recorder->lose("cupti_unreadable",
		       MAX((buffer->used - read) / sizeof(CUpti_ActivityKernel9), 1), 0);
	recorder->warn("CUPTI could not read one of its records (%s), and the rest of that buffer "
		       "is lost; cupti_unreadable is an estimate from its size",
		       libraries_cupti_error(result));
}

static void read_full(void)
{
	pthread_mutex_lock(&lock);

	struct buffer *next = full;

	full = NULL;
	end_of_full = &full;
	pthread_mutex_unlock(&lock);
	for (struct buffer *buffer = next; buffer; buffer = next) {
		next = buffer->next;
		if (buffer->used)
			read_records(buffer);
		pending_take_back(buffer->bytes);
		keep_or_free(buffer);
	}
}

/* Needs the flush lock. */
static void flush(enum flush_kind kind)
{
	size_t dropped = 0;

	pending_before_flush();
	cupti.cuptiActivityFlushAll(0);
	if (kind != FLUSH_USUAL) {
		forcing = kind;
		cupti.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
		forcing = FLUSH_USUAL;
	}
	read_full();
	pending_after_flush();
	work_settle();
	if (!cupti.cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped) && dropped)
		recorder->lose("cupti_dropped", dropped, 0);
}

static bool wait_for(sem_t *semaphore, int64_t ns)
{
	const int64_t until_ns = clock_ns() + ns;
	const struct timespec until = clock_timespec(until_ns);

	while (sem_clockwait(semaphore, CLOCK_MONOTONIC, &until) != 0) {
		if (clock_ns() >= until_ns)
			return false;
	}
	return true;
}

static void flush_if_ready(enum flush_kind kind)
{
	pthread_mutex_lock(&flush_lock);
	if (attachment_is_ready())
		flush(kind);
	pthread_mutex_unlock(&flush_lock);
}

/* After the process has begun to end, the driver may be gone, so it flushes only when asked. */
static void *run(void *context)
{
	recorder->internal_begin();
	for (bool hurry = attachment_tend();;) {
		wait_for(&woken, hurry ? HURRIED_PERIOD_NS : FLUSH_PERIOD_NS);
		if (ending)
			break;
		flush_if_ready(FLUSH_USUAL);
		if (records_on)
			origins_make_room();
		hurry = attachment_tend();
	}
	for (bool first = true;; first = false) {
		while (sem_wait(&asked) != 0)
			continue;
		flush_if_ready(first ? FLUSH_LAST : FLUSH_USUAL);
		sem_post(&answered);
	}
	return NULL;
}

bool buffers_start(void)
{
	sem_init(&woken, 0, 0);
	sem_init(&asked, 0, 0);
	sem_init(&answered, 0, 0);
	return thread_start_quiet("gpuprof-cuda", run, NULL);
}

void buffers_hurry(void)
{
	sem_post(&woken);
}

bool buffers_lock_if_empty(void)
{
	if (ending || pthread_mutex_trylock(&flush_lock) != 0)
		return false;
	if (!pending_has_loans())
		return true;
	pthread_mutex_unlock(&flush_lock);
	return false;
}

void buffers_unlock(void)
{
	pthread_mutex_unlock(&flush_lock);
}

/* Work that is still running gets a moment to finish. */
void buffers_hand_over(void)
{
	const int64_t until_ns = clock_ns() + HANDOVER_LIMIT_NS;

	recorder->internal_begin();
	pthread_mutex_lock(&flush_lock);
	for (flush(FLUSH_USUAL); pending_has_loans() && clock_ns() < until_ns; flush(FLUSH_USUAL))
		clock_sleep(HURRIED_PERIOD_NS);
	flush(FLUSH_HANDOVER);
	pthread_mutex_unlock(&flush_lock);
	recorder->internal_end();
}

void buffers_expect_work(void)
{
	if (!work_expected)
		work_expected = true;
}

/* The limit is for a caller that was interrupted while it held one of CUPTI's locks. */
static void flush_and_wait(void)
{
	static _Atomic bool stuck;

	if (stuck)
		return;
	sem_post(&asked);
	stuck = !wait_for(&answered, FINISH_LIMIT_NS);
}

void buffers_finish(void)
{
	ending = true;
	sem_post(&woken);
	flush_and_wait();
}

void buffers_catch_up(void)
{
	if (ending && work_expected)
		flush_and_wait();
}

void buffers_check(void)
{
	if (work_expected)
		recorder->warn("CUPTI did not report the last kernels that a process launched: it "
			       "did not wait for them as it ended, or its own profiler took them");
}
