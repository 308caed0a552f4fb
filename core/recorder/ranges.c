/*
 * A thread's stack of marked ranges. One pushed during a pause is written only if the thread
 * records something while it is open, and then begins at the resume.
 */
#include "recorder/internal.h"

#include <errno.h>
#include <string.h>

/* The tests set it, to get past 32 bits in less than half a day. */
#ifndef RANGES_BEFORE_FIRST
#define RANGES_BEFORE_FIRST 0
#endif

/* A range's number is greater than that of the range around it. The reader relies on this. */
static _Atomic uint64_t numbered = RANGES_BEFORE_FIRST;

/* `details` has the attributes, and may be NULL. */
static void write_edge(struct thread *thread, uint16_t kind, uint32_t level, int64_t ticks,
		       const struct gpuprof_entry *details)
{
	const struct gpuprof_entry entry = {
		.kind = kind,
		.label = thread->ranges[level].label,
		.range = thread->ranges[level].number,
		.correlation = level ? thread->ranges[level - 1].number : 0,
		.start_ns = ticks,
		.name = thread->ranges[level].name,
		.attribute_count = details ? details->attribute_count : 0,
		.attributes = details ? details->attributes : NULL,
	};

	record_write(thread, &entry, IN_TICKS);
}

static void write_begins(struct thread *thread, int64_t ticks, const struct gpuprof_entry *details)
{
	for (; thread->written < thread->depth; thread->written++) {
		thread->range = thread->ranges[thread->written].number = ++numbered;
		write_edge(thread, RECORD_RANGE_BEGIN, thread->written, ticks, details);
	}
}

void ranges_catch_up(struct thread *thread)
{
	write_begins(thread, process.resumed_ticks, NULL);
}

static bool make_room(struct thread *thread)
{
	if (thread->depth < thread->room)
		return true;

	const uint32_t room = thread->room * 2 + 16;

	process_lock();

	struct open_range *ranges = pool_take(room * sizeof(*ranges), CACHE_LINES);

	process_unlock();
	if (!ranges)
		return false;
	if (thread->depth)
		memcpy(ranges, thread->ranges, thread->depth * sizeof(*ranges));
	thread->ranges = ranges;
	thread->room = room;
	return true;
}

static void push(struct thread *thread, struct open_range range,
		 const struct gpuprof_entry *details)
{
	const bool recording = thread_is_recording(thread);

	/* Making the spool takes a while, and is not the range's time. */
	if (recording && !thread->chunk)
		thread_refill(thread);
	if (recording)
		ranges_catch_up(thread);
	thread->ranges[thread->depth++] = range;
	if (recording)
		write_begins(thread, clock_ticks(process.tsc), details);
}

static void push_named(uint32_t label, const char *name, const struct gpuprof_entry *details)
{
	struct thread *thread = thread_get();

	if (!thread)
		return;

	const uint32_t renamed = name ? dictionary_rename(label, name) : label;
	struct open_range range = {.label = renamed ? renamed : label};
	bool fits = !thread->overflow && make_room(thread);

	if (UNLIKELY(fits && name && !renamed)) {
		const int saved = errno;

		range.name = strndup(name, SPOOL_MAX_NAME);
		fits = range.name != NULL;
		errno = saved;
	}
	if (fits) {
		push(thread, range, details);
	} else {
		thread->overflow++;
		recorder_api.lose("no_memory", 2, 0); /* its begin and its end */
	}
}

void range_push(uint32_t label)
{
	push_named(label, NULL, NULL);
}

void range_push_named(uint32_t label, const char *name)
{
	push_named(label, name, NULL);
}

void range_push_with(const struct gpuprof_entry *details)
{
	push_named(details->label, details->name, details);
}

/* Its entry stays in the array. */
static void pop(struct thread *thread)
{
	if (thread_is_recording(thread))
		ranges_catch_up(thread);
	thread->depth--;
	if (thread->written > thread->depth) {
		write_edge(thread, RECORD_RANGE_END, thread->depth, clock_ticks(process.tsc), NULL);
		thread->written = thread->depth;
		thread->range = thread->depth ? thread->ranges[thread->depth - 1].number : 0;
	}
}

void range_pop_outer(uint32_t inner)
{
	struct thread *thread = thread_get();

	if (!thread)
		return;
	if (thread->overflow > inner) {
		thread->overflow--;
		return;
	}
	inner -= thread->overflow;
	if (thread->depth <= inner) {
		recorder_api.warn("a range was popped on a thread that had none open");
		return;
	}
	for (uint32_t i = 0; i <= inner; i++)
		pop(thread);
	free(thread->ranges[thread->depth].name);
	for (uint32_t i = 0; i < inner; i++)
		push(thread, thread->ranges[thread->depth + 1], NULL);
}

void range_pop(void)
{
	range_pop_outer(0);
}
