/* Pauses and resumes recording in one process, and writes the gap that a pause leaves. */
#include "recorder/internal.h"

#include <errno.h>
#include <sys/mman.h>

#define MOST_LISTENERS 8

typedef void (*listener_fn)(void);

static _Atomic listener_fn listeners[MOST_LISTENERS];
static const int64_t *switch_times;

void pause_add_listener(listener_fn resumed)
{
	for (size_t i = 0; i < MOST_LISTENERS; i++) {
		if (atomic_compare_exchange_strong(&listeners[i], &(listener_fn){NULL}, resumed))
			return;
	}
}

/* Mapped at the start, since a program may later be unable to open a file. The file grows. */
bool pause_map_switches(void)
{
	const int fd = switches_open(process.folder, O_RDONLY);

	if (fd < 0)
		return false;
	switch_times = mmap(NULL, SPOOL_MAX_SWITCHES * sizeof(*switch_times), PROT_READ, MAP_SHARED,
			    fd, 0);
	close(fd);
	return switch_times != MAP_FAILED;
}

/* Of one that has happened. Returns 0 if it is unknown. */
static int64_t time_of_switch(uint32_t number)
{
	const struct session *session = process.session;

	if (session->untimed || session->switches - number >= SPOOL_MAX_SWITCHES)
		return 0;
	return switch_times[switches_slot(number)];
}

void pause_join(void)
{
	const struct session *session = process.session;
	const uint32_t switches = session->switches;
	const bool paused = session_is_paused(session, switches);
	const int64_t ns = switches ? time_of_switch(switches) : session->first.ns;

	process.switches = switches;
	process.followed_ns = ns ? ns : session->switched_ns;
	process.start_ns = clock_ns();
	process.paused_since_ns = paused ? process.followed_ns : 0;
	process.off = paused ? OFF_PAUSED : 0;
}

/* The packer reads followed_ns first. */
void pause_publish(struct spool_header *header)
{
	if (!header)
		return;
	header->paused_since_ns = process.paused_since_ns;
	header->paused_ns = process.paused_ns;
	header->followed_ns = process.followed_ns;
}

/* Needs the lock. Returns when the pause began, if this ends one, and otherwise 0. */
static int64_t switch_at(bool paused, int64_t ns, int64_t ticks)
{
	const int64_t since_ns = process.paused_since_ns;

	if (paused && !since_ns) {
		process.paused_since_ns = ns;
		process.off |= OFF_PAUSED;
	} else if (!paused && since_ns) {
		process.paused_ns += ns > process.start_ns ? MAX(ns - since_ns, 0) : 0;
		process.paused_since_ns = 0;
		process.resumed_ticks = ticks;
		process.off &= ~(uint32_t)OFF_PAUSED;
	}
	return paused ? 0 : since_ns;
}

/* A pause that was over before a fork is not the child's to tell of. */
static void write_gap(int64_t since_ns, int64_t until_ns)
{
	const int saved = errno;

	if (since_ns && until_ns > MAX(since_ns, process.start_ns) && !process.is_sampler)
		recorder_api.write(&(const struct gpuprof_entry){
			.size = sizeof(struct gpuprof_entry),
			.kind = GPUPROF_GAP,
			.label = recorder_api.label("", "gap", GPUPROF_GAP_PAUSED),
			.start_ns = since_ns,
			.duration_ns = until_ns - since_ns,
		});
	errno = saved;
}

/* After the gaps are written, so that a reader finds each pause in a record or in the header. */
static void end_switching(bool resumed)
{
	const int saved = errno;

	process_lock();
	pause_publish(process.header);
	process_unlock();
	for (size_t i = 0; resumed && i < MOST_LISTENERS && listeners[i]; i++)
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
	if (since_ns && !process.is_sampler &&
	    !atomic_exchange(&process.session->self_resumed, 1)) {
		session_wake_samplers(process.session);
		session_wake_packer(process.session);
	}
	write_gap(since_ns, now_ns);
	end_switching(since_ns != 0);
}

/* Needs the lock, and returns what switch_at does. Without its time, it skips to the latest. */
static int64_t follow_next_switch(void)
{
	const struct session *session = process.session;
	const uint32_t latest = session->switches;
	const int64_t ns = time_of_switch(process.switches + 1);
	const uint32_t number = ns ? process.switches + 1 : latest;

	process.followed_ns = ns ? ns : session->switched_ns;

	const int64_t since_ns = switch_at(session_is_paused(session, number), process.followed_ns,
					   session->switched_ticks);

	process.switches = number;
	return since_ns;
}

/* A process that was quiet may have missed any number. */
void pause_follow_switches(void)
{
	bool resumed = false;

	do {
		process_lock();

		const int64_t since_ns = process_has_switched() ? follow_next_switch() : 0;
		const int64_t until_ns = process.followed_ns;

		process_unlock();
		write_gap(since_ns, until_ns);
		resumed |= since_ns != 0;
	} while (process_has_switched());
	end_switching(resumed && !(process.off & OFF_PAUSED));
}

bool pause_holds(void)
{
	if (UNLIKELY(process_has_switched()))
		pause_follow_switches();
	return atomic_load_explicit(&process.off, memory_order_relaxed) & OFF_PAUSED;
}
