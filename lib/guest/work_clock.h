/* Tells the time that a process has worked from the time that it idled or was stopped. */
#ifndef GUEST_WORK_CLOCK_H
#define GUEST_WORK_CLOCK_H

#include "guest/clock.h"
#include "guest/macros.h"

/* Whoever advances the clock does so more often than this while the process works. */
#define WORK_CLOCK_PATIENCE_NS (60 * NS_PER_MS)
/* The processor time takes a system call. */
#define WORK_CLOCK_REREAD_NS (4 * NS_PER_MS)

struct work_clock {
	int64_t advanced_ns, read_ns, processor_ns;
};

static inline struct work_clock work_clock_start(int64_t now_ns)
{
	return (struct work_clock){now_ns, now_ns, clock_read(CLOCK_PROCESS_CPUTIME_ID)};
}

/* Returns the time since the last call, but no more than the process has run for. */
static inline int64_t work_clock_advance_strictly(struct work_clock *clock, int64_t now_ns)
{
	const struct work_clock before = *clock;

	*clock = work_clock_start(now_ns);
	return MIN(now_ns - before.advanced_ns, MAX(clock->processor_ns - before.processor_ns, 0));
}

/* The same, except that a short time counts whole. */
static inline int64_t work_clock_advance(struct work_clock *clock, int64_t now_ns)
{
	const int64_t passed_ns = now_ns - clock->advanced_ns;

	if (passed_ns > WORK_CLOCK_PATIENCE_NS)
		return work_clock_advance_strictly(clock, now_ns);
	if (now_ns - clock->read_ns >= WORK_CLOCK_REREAD_NS)
		*clock = work_clock_start(now_ns);
	clock->advanced_ns = now_ns;
	return passed_ns;
}

#endif
