/* Reading the host's clocks, in ns or in ticks of the processor's counter. */
#ifndef GUEST_CLOCK_H
#define GUEST_CLOCK_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

/* One moment, on the processor's counter and on CLOCK_MONOTONIC. */
struct clock_pair {
	int64_t ticks, ns;
};

static inline int64_t clock_read(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static inline int64_t clock_ns(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

static inline struct timespec clock_timespec(int64_t ns)
{
	return (struct timespec){ns / NS_PER_S, ns % NS_PER_S};
}

/* Signals do not shorten it. */
static inline void clock_sleep(int64_t ns)
{
	struct timespec left = clock_timespec(ns);

	while (nanosleep(&left, &left) != 0 && errno == EINTR)
		;
}

/* The time-stamp counter costs under half of clock_gettime. Without it, a tick is a ns. */
static inline int64_t clock_ticks(bool tsc)
{
#ifdef __x86_64__
	if (tsc)
		return (int64_t)__builtin_ia32_rdtsc();
#else
	(void)tsc;
#endif
	return clock_ns();
}

/* Keeps the tightest of a few tries, since any one may be interrupted. */
static inline struct clock_pair clock_pair_now(bool tsc)
{
	struct clock_pair best = {0, 0};
	int64_t narrowest = INT64_MAX;

	for (int i = 0; i < 4; i++) {
		const int64_t before = clock_ticks(tsc);
		const int64_t ns = clock_ns();
		const int64_t width = clock_ticks(tsc) - before;

		if (width < narrowest) {
			narrowest = width;
			best = (struct clock_pair){tsc ? before + width / 2 : ns, ns};
		}
	}
	return best;
}

#endif
