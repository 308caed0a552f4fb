/*
 * Does without the runtime's callbacks for launches while they come in a storm, where they cost
 * as much as all the rest of the probe. The driver's launch is then recorded under the name of the
 * runtime's. That is right only while nothing else launches, so any sign of change ends the storm.
 *
 * A call whose callbacks went off in its middle would never leave, so only a process's sole
 * launching thread begins a storm, and between two of its calls.
 */
#include "call_table.h"

#include <string.h>

/* A storm begins with this many launches in this time. */
#define WINDOW_LAUNCHES 1024
#define WINDOW_NS (20 * NS_PER_MS)

/* Each of these is set before the other is read, so one of two racing threads sees the other. */
static _Atomic bool is_on, forbidden;
static THREAD_LOCAL uint32_t launches;

static void begin(void)
{
	attachment_lock();
	is_on = true;
	if (forbidden || their_callback || attachment_is_aside())
		is_on = false;
	else
		attachment_switch_wrappers(false);
	attachment_unlock();
}

void storms_end(void)
{
	launches = 0;
	if (!is_on)
		return;
	attachment_lock();
	if (atomic_exchange(&is_on, false))
		attachment_switch_wrappers(true);
	attachment_unlock();
}

void storms_forbid(void)
{
	if (!forbidden)
		forbidden = true;
	storms_end();
}

void storms_note_thread(void)
{
	static const void *_Atomic launcher;
	const void *first = NULL;

	if (!atomic_compare_exchange_strong(&launcher, &first, &launches) && first != &launches)
		storms_forbid();
}

void storms_note_launch(void)
{
	static THREAD_LOCAL int64_t since_ns;

	if (++launches < WINDOW_LAUNCHES)
		return;

	const int64_t now_ns = clock_ns();

	if (now_ns - since_ns < WINDOW_NS && !is_on && !forbidden)
		begin();
	since_ns = now_ns;
	launches = 0;
}

/* Labels are numbered in the order that they are made. */
void storms_note_kernel(uint32_t label)
{
	static THREAD_LOCAL uint32_t newest;

	if (label > newest)
		storms_end();
	newest = MAX(newest, label);
}

void storms_note_wrapper(struct call *launch, struct call *wrapper)
{
	const struct call *before = launch->wrapper;

	if (forbidden)
		return;
	if (!wrapper->is_kernel || (before && strcmp(before->name, wrapper->name) != 0))
		storms_forbid();
	else
		launch->wrapper = wrapper;
}

struct call *storms_name_launch(struct call *launch)
{
	struct call *wrapper = launch->wrapper;

	if (is_on && wrapper)
		return wrapper;
	storms_forbid();
	return launch;
}
