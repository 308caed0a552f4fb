/*
 * The pages of managed memory that the driver moves. CUPTI reports thousands of small transfers for
 * one buffer, so those that follow each other closely become one span. The spans are states of the
 * card and not commands: nobody enqueued them, and their number differs from step to step.
 */
#include "probe.h"

#include <gpuprof/vocabulary.h>
#include <pthread.h>
#include <stdatomic.h>

/* Handling a fault takes tens of microseconds, and a thread that fills 2 MiB some hundreds. */
#define LONGEST_GAP_NS 500000
#define MAX_RUNS 16
#define MAX_SWITCHES 64

struct run {
	const char *category, *cause;
	uint32_t ordinal;
	int64_t start_ns, end_ns;
	uint64_t bytes, transfers;
};

static _Atomic bool asked, enabled;
/* These are the flushing thread's own. */
static struct run runs[MAX_RUNS];
static size_t run_count;

/* A transfer has no call that could say whether recording was paused, so it goes by its time. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t switches_ns[MAX_SWITCHES]; /* a ring; recording is paused after an odd number */
static _Atomic uint64_t switch_count;

static CUptiResult enable(void)
{
	static const CUpti_ActivityUnifiedMemoryCounterKind kinds[] = {
		CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD,
		CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH,
		CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD};
	CUpti_ActivityUnifiedMemoryCounterConfig wanted[LENGTH(kinds)];

	/* The scope has no effect: all cards are counted. */
	for (size_t i = 0; i < LENGTH(kinds); i++)
		wanted[i] = (CUpti_ActivityUnifiedMemoryCounterConfig){
			.scope = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_SINGLE_DEVICE,
			.kind = kinds[i],
			.enable = 1,
		};

	const CUptiResult result =
		cupti.cuptiActivityConfigureUnifiedMemoryCounter(wanted, LENGTH(wanted));

	return result ? result
		      : cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
}

void migrations_start(void)
{
	habits_forbid_detaching();
	if (asked || !attachment_is_ready() || atomic_exchange(&asked, true))
		return;

	const CUptiResult result = enable();

	enabled = !result;
	if (result)
		recorder->warn("the migration of managed memory is not recorded: CUPTI says %s",
			       libraries_cupti_error(result));
}

void migrations_switch(bool on)
{
	if (enabled)
		(on ? cupti.cuptiActivityEnable
		    : cupti.cuptiActivityDisable)(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
}

void migrations_note_pause(void)
{
	if (!enabled)
		return;

	const bool paused = !recorder->recording();

	if (paused == switch_count % 2)
		return;
	pthread_mutex_lock(&lock);
	if (paused != switch_count % 2) {
		switches_ns[switch_count % MAX_SWITCHES] = clock_ns();
		switch_count++;
	}
	pthread_mutex_unlock(&lock);
}

static bool was_paused(int64_t time_ns)
{
	pthread_mutex_lock(&lock);

	uint64_t before = switch_count;

	while (before && switch_count - before < MAX_SWITCHES &&
	       switches_ns[(before - 1) % MAX_SWITCHES] > time_ns)
		before--;
	pthread_mutex_unlock(&lock);
	return before % 2;
}

static void write_run(const struct run *run)
{
	const struct gpuprof_entry_attribute attributes[] = {
		{recorder->text(GPUPROF_MIGRATION_CAUSE), GPUPROF_ATTRIBUTE_TEXT,
		 recorder->text(run->cause)},
		{recorder->text("transfers"), GPUPROF_ATTRIBUTE_UINT, run->transfers},
	};

	recorder->write(&(struct gpuprof_entry){
		.size = sizeof(struct gpuprof_entry),
		.kind = GPUPROF_SPAN,
		.flags = GPUPROF_STATE,
		.label = recorder->label(BACKEND, run->category, GPUPROF_MIGRATION),
		.track = recorder->track(track_device(run->ordinal), GPUPROF_MIGRATION),
		.start_ns = run->start_ns,
		.duration_ns = run->end_ns - run->start_ns,
		.bytes = run->bytes,
		.attribute_count = LENGTH(attributes),
		.attributes = attributes,
	});
}

void migrations_settle(void)
{
	for (size_t i = 0; i < run_count; i++)
		write_run(&runs[i]);
	run_count = 0;
}

static bool continues(const struct run *run, const struct run *next)
{
	return run->category == next->category && run->cause == next->cause &&
	       run->ordinal == next->ordinal && next->start_ns <= run->end_ns + LONGEST_GAP_NS &&
	       next->end_ns >= run->start_ns - LONGEST_GAP_NS;
}

static void add(const struct run *next)
{
	for (struct run *run = runs + run_count; run-- > runs;) {
		if (!continues(run, next))
			continue;
		run->start_ns = MIN(run->start_ns, next->start_ns);
		run->end_ns = MAX(run->end_ns, next->end_ns);
		run->bytes += next->bytes;
		run->transfers++;
		return;
	}
	if (run_count == MAX_RUNS)
		migrations_settle();
	runs[run_count++] = *next;
}

/* What the driver moves ahead of a fault, on its own guess, belongs to that fault. */
static const char *cause_of(uint32_t flags)
{
	static const char prefetch[] = GPUPROF_MIGRATION_PREFETCH,
			  eviction[] = GPUPROF_MIGRATION_EVICTION,
			  fault[] = GPUPROF_MIGRATION_FAULT;

	if (flags == CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_USER)
		return prefetch;
	return flags == CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_EVICTION ? eviction : fault;
}

void migrations_note(const CUpti_ActivityUnifiedMemoryCounter2 *record)
{
	static const char *const categories[] = {
		[CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD] =
			GPUPROF_CATEGORY_H2D,
		[CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH] =
			GPUPROF_CATEGORY_D2H,
		[CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD] =
			GPUPROF_CATEGORY_D2D,
	};
	const uint32_t kind = record->counterKind;
	/* Its bytes count even if CUPTI puts its end before its start. */
	const uint64_t end = MAX(record->start, record->end);
	const bool leaves = kind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH;

	if (kind >= LENGTH(categories) || !categories[kind] || was_paused((int64_t)record->start) ||
	    !work_check_times(record->start, end))
		return;
	add(&(struct run){
		.category = categories[kind],
		.cause = cause_of(record->flags),
		.ordinal = leaves ? record->srcId : record->dstId,
		.start_ns = (int64_t)record->start,
		.end_ns = (int64_t)end,
		.bytes = record->value,
		.transfers = 1,
	});
}
