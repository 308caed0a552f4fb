/*
 * Announces the launches that have not ended, once CUPTI has kept a buffer for a while.
 *
 * CUPTI keeps a whole buffer until all of its work has finished, so a kernel that hangs also hides
 * those before it. Their records are in the buffer, though, and CUPTI reads a copy of it up to the
 * first that is incomplete. Of the launches that remain, each card's oldest is taken to be running.
 */
#include "probe.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#define STALL_NS (100 * NS_PER_MS)
#define MAX_LENT 256
#define MAX_SHOWN 1536
/* More launches than this without a new buffer mean that another profiler has taken CUPTI over. */
#define MOST_PER_LOAN 16384

struct loan {
	const uint8_t *bytes;
	size_t size;
	int64_t since_ns;
};

struct launch {
	struct origin origin;
	uint64_t ticket;
	int64_t seen_ns, running_ns;
	bool ended;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct loan loans[MAX_LENT]; /* oldest first, until they have been read */
static size_t loan_count;
static uint64_t loan_ticket; /* tells that records are still to come */
static _Atomic size_t launches_since_loan;
static _Atomic uint32_t flushes = 1;

/* These are the flushing thread's own. */
static struct launch shown[MAX_SHOWN];
static size_t shown_count;
static uint32_t drained_flush; /* the latest that left CUPTI with no buffer */
static uint32_t open_graph; /* the launch of the last record, if that was a graph's */

void pending_note_launch(struct origin *origin)
{
	origin->pending = atomic_load_explicit(&flushes, memory_order_relaxed);
	origins_expect(origin);
}

void pending_lend(const uint8_t *bytes, size_t size)
{
	pthread_mutex_lock(&lock);
	if (!loan_ticket)
		loan_ticket = recorder->announce_command(
			&(const struct gpuprof_entry){.size = sizeof(struct gpuprof_entry)});
	if (loan_count < MAX_LENT)
		loans[loan_count++] = (struct loan){bytes, size, clock_ns()};
	launches_since_loan = 0;
	pthread_mutex_unlock(&lock);
}

void pending_take_back(const uint8_t *bytes)
{
	size_t kept = 0;

	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < loan_count; i++) {
		if (loans[i].bytes != bytes)
			loans[kept++] = loans[i];
	}
	loan_count = kept;
	pthread_mutex_unlock(&lock);
}

bool pending_has_loans(void)
{
	pthread_mutex_lock(&lock);

	const bool any = loan_count > 0;

	pthread_mutex_unlock(&lock);
	return any;
}

static struct launch *find_shown(uint32_t id)
{
	for (size_t i = 0; i < shown_count; i++) {
		if (shown[i].origin.id == id)
			return &shown[i];
	}
	return NULL;
}

static void withdraw(struct launch *launch)
{
	recorder->withdraw_command(launch->ticket);
	launch->ticket = 0;
	launch->ended = true;
}

static void end(uint32_t id)
{
	struct launch *launch = find_shown(id);

	if (launch)
		withdraw(launch);
	origins_settle(id);
}

/* A graph has many records, so its launch is known to have ended only when another's follows. */
static void follow(uint32_t *graph, uint32_t id, bool in_graph)
{
	if (*graph && *graph != id)
		end(*graph);
	*graph = in_graph ? id : 0;
	if (!in_graph)
		end(id);
}

void pending_note_record(uint32_t id, bool in_graph)
{
	follow(&open_graph, id, in_graph);
}

static void set_times(struct gpuprof_entry *entry, const struct launch *launch)
{
	entry->flags = GPUPROF_UNFINISHED | (launch->running_ns ? 0 : GPUPROF_UNTIMED);
	entry->start_ns = launch->running_ns ? launch->running_ns : launch->seen_ns;
	entry->duration_ns = launch->running_ns ? clock_ns() - launch->running_ns : 0;
}

bool pending_take_over(uint32_t id, struct gpuprof_entry *entry)
{
	struct launch *launch = find_shown(id);

	if (!launch)
		return false;
	withdraw(launch);
	set_times(entry, launch);
	/* The other nodes of a graph come after the one that runs. */
	launch->running_ns = 0;
	return true;
}

/* The kernel makes the copy, since a profiler that takes CUPTI over frees our buffers. */
static bool look_into(const struct loan *loan)
{
	static uint64_t copy[LARGEST_BUFFER / sizeof(uint64_t)];
	const size_t size = loan->size;
	CUpti_Activity *record = NULL;
	uint32_t graph = open_graph, id = 0;
	bool in_graph = false;

	if (process_vm_readv(getpid(), &(const struct iovec){copy, size}, 1,
			     &(const struct iovec){(void *)loan->bytes, size}, 1,
			     0) != (ssize_t)size)
		return false;
	while (!cupti.cuptiActivityGetNextRecord((uint8_t *)copy, size, &record) &&
	       (uint8_t *)record + sizeof(CUpti_ActivityKernel9) <= (uint8_t *)copy + size) {
		if (work_identify(record, &id, &in_graph))
			follow(&graph, id, in_graph);
	}
	return true;
}

static void add_launch(const struct origin *origin)
{
	launches_since_loan++;
	if (origin->pending >= drained_flush && shown_count < MAX_SHOWN)
		shown[shown_count++] = (struct launch){*origin, .seen_ns = clock_ns()};
}

static void announce(struct launch *launch)
{
	const struct origin *origin = &launch->origin;
	struct gpuprof_entry entry = {
		.size = sizeof(entry),
		.label = origin->label,
		.track = track_of_launches(origin->device),
		.range = origin->range,
		.correlation = origin->correlation,
		.stack = origin->stack,
	};

	set_times(&entry, launch);
	recorder->withdraw_command(launch->ticket);
	launch->ticket = recorder->announce_command(&entry);
}

/* Unless the list is `exact`, it may begin with launches that have ended. */
static void announce_all(bool exact)
{
	bool busy[MAX_CARDS + 1] = {false};
	size_t kept = 0;

	for (size_t i = 0; i < shown_count; i++) {
		struct launch *launch = &shown[i];
		bool *card_is_busy = &busy[MIN(launch->origin.device, MAX_CARDS)];
		const bool starts = exact && !*card_is_busy && !launch->running_ns;

		if (launch->ended)
			continue;
		*card_is_busy = true;
		if (starts)
			launch->running_ns = launch->ticket ? clock_ns() : launch->seen_ns;
		if (starts || !launch->ticket)
			announce(launch);
		shown[kept++] = *launch;
	}
	shown_count = kept;
}

uint32_t pending_flushes(void)
{
	return flushes;
}

void pending_before_flush(void)
{
	flushes++;
}

void pending_after_flush(void)
{
	struct loan held[MAX_LENT];
	const int64_t stalled_ns = clock_ns() - STALL_NS;
	bool exact = true;

	pthread_mutex_lock(&lock);
	if (launches_since_loan > MOST_PER_LOAN) {
		loan_count = 0;
	} else if (!loan_count) {
		recorder->withdraw_command(loan_ticket);
		loan_ticket = 0;
	}

	const size_t count = loan_count;

	memcpy(held, loans, count * sizeof(*held));
	pthread_mutex_unlock(&lock);
	if (!count) {
		drained_flush = flushes;
		open_graph = 0;
		while (shown_count)
			withdraw(&shown[--shown_count]);
	} else if (shown_count || held[0].since_ns < stalled_ns) {
		for (size_t i = 0; i < count; i++)
			exact &= look_into(&held[i]);
		origins_take_pending(add_launch);
		announce_all(exact);
	}
}
