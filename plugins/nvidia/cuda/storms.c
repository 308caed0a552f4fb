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

/* A storm begins when a thread's count of launches has gone round in this time. */
#define WINDOW_LAUNCHES 1024
#ifdef __SANITIZE_THREAD__
#define WINDOW_NS (200 * NS_PER_MS) /* TSan makes a launch ten times as slow */
#else
#define WINDOW_NS (20 * NS_PER_MS)
#endif

/* Each of the two is set before the other is read, so one of two racing threads sees the other. */
static _Atomic bool is_on, forbidden;
static _Atomic uint32_t begun;
/* `outlived` is how many storms had begun and ended by the end of the thread's last launch. */
static THREAD_LOCAL uint32_t launches, outlived;

static void begin(void)
{
	attachment_lock();
	is_on = true;
	if (forbidden) {
		is_on = false;
	} else {
		begun++;
		attachment_switch_wrappers(false);
	}
	attachment_unlock();
}

/* Whoever sees that it is over can count on the callbacks. */
void storms_end(void)
{
	launches = 0;
	if (!is_on)
		return;
	attachment_lock();
	if (is_on)
		attachment_switch_wrappers(true);
	is_on = false;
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

void storms_note_launch(bool failed)
{
	static THREAD_LOCAL int64_t since_ns;

	if (UNLIKELY(failed))
		storms_end();
	if (!is_on)
		outlived = begun;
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

/* The runtime may have been entered in a storm that another thread has ended since. */
struct call *storms_note_bare_launch(struct call *launch)
{
	struct call *wrapper = launch->wrapper;

	if (outlived != begun && wrapper)
		return wrapper;
	storms_forbid();
	return launch;
}
