/* The other side of <gpuprof/mark.h>. */
#include "recorder/internal.h"

#include <gpuprof/mark.h>

#define BACKEND "marks"

/* The empty name is kept for unmarked work. */
static const char *named(const char *name)
{
	return name && *name ? name : "(unnamed)";
}

/* A library's constructor may mark before the recorder's own has run. */
static bool ready(void)
{
	return current_thread || process_start();
}

/* The ids of the labels that marks give their own names to. */
static _Atomic uint32_t range_label, counter_label;

static void mark_push(const char *name)
{
	if (!ready())
		return;
	if (!range_label)
		range_label = recorder_api.label(BACKEND, GPUPROF_CATEGORY_HOST, named(NULL));
	range_push_named(range_label, named(name));
}

static void mark_counter(const char *name, double value)
{
	if (!ready() || !recorder_api.recording())
		return;
	if (!counter_label)
		counter_label = recorder_api.counter_label(BACKEND, named(NULL), "");

	const struct gpuprof_entry entry = {
		.kind = GPUPROF_COUNTER,
		.label = counter_label,
		.name = named(name),
		.range = recorder_api.current_range(),
		.start_ns = clock_ticks(process.tsc),
		.value = value,
	};

	record_write(current_thread, &entry, IN_TICKS);
}

static void mark_pause(int paused)
{
	if (ready())
		pause_set(paused != 0);
}

GPUPROF_EXPORT const struct gpuprof_marks gpuprof_marks_v1 = {
	.range_push = mark_push,
	.range_pop = range_pop,
	.counter = mark_counter,
	.set_paused = mark_pause,
};
