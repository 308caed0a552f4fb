/* Pauses and resumes recording in one process, and writes the gap that a pause leaves. */
#include "recorder/internal.h"

#include <errno.h>

#define MOST_LISTENERS 8

typedef void (*listener_fn)(void);

static _Atomic listener_fn listeners[MOST_LISTENERS];

void pause_add_listener(listener_fn resumed)
{
	for (size_t i = 0; i < MOST_LISTENERS; i++) {
		if (atomic_compare_exchange_strong(&listeners[i], &(listener_fn){NULL}, resumed))
			return;
	}
}

/* Needs the lock. Returns when the pause began, if this ends one, and otherwise 0. */
static int64_t switch_at(bool paused, int64_t ns, int64_t ticks)
{
	const int64_t since_ns = process.paused_since_ns;

	if (paused && !since_ns) {
		process.paused_since_ns = ns;
		process.off |= OFF_PAUSED;
	} else if (!paused && since_ns) {
		process.paused_ns += MAX(ns - since_ns, 0);
		process.paused_since_ns = 0;
		process.resumed_ticks = ticks;
		process.off &= ~(uint32_t)OFF_PAUSED;
	}
	if (process.header) {
		process.header->paused_since_ns = process.paused_since_ns;
		process.header->paused_ns = process.paused_ns;
	}
	return paused ? 0 : since_ns;
}

static void tell_of_resume(int64_t since_ns, int64_t until_ns)
{
	const int saved = errno;

	if (until_ns > since_ns && !process.is_sampler)
		recorder_api.write(&(const struct gpuprof_entry){
			.size = sizeof(struct gpuprof_entry),
			.kind = GPUPROF_GAP,
			.label = recorder_api.label("", "gap", GPUPROF_GAP_PAUSED),
			.start_ns = since_ns,
			.duration_ns = until_ns - since_ns,
		});
	for (size_t i = 0; i < MOST_LISTENERS && listeners[i]; i++)
		listeners[i]();
	errno = saved;
}

void pause_set(bool paused)
{
	/* Asked in either case, so that an earlier pause signal does not undo this later. */
	if (thread_is_recording(thread_get()) && paused)
		ranges_catch_up(current_thread);
	process_lock();

	const int64_t now_ns = clock_ns();
	const int64_t since_ns = switch_at(paused, now_ns, clock_ticks(process.tsc));

	process_unlock();
	if (since_ns)
		tell_of_resume(since_ns, now_ns);
}

void pause_follow_switches(void)
{
	process_lock();

	const uint32_t switches = process.session->switches;
	const int64_t switched_ns = process.session->switched_ns;
	const int64_t since_ns = switches == process.switches
					 ? 0
					 : switch_at(session_is_paused(process.session, switches),
						     switched_ns, process.session->switched_ticks);

	process.switches = switches;
	process_unlock();
	if (since_ns)
		tell_of_resume(since_ns, switched_ns);
}

bool pause_holds(void)
{
	if (UNLIKELY(process_has_switched()))
		pause_follow_switches();
	return atomic_load_explicit(&process.off, memory_order_relaxed) & OFF_PAUSED;
}
