/* Has the kernel copy a running thread's registers and stack, at intervals of its running time. */
#ifndef STACKS_SAMPLER_PERF_H
#define STACKS_SAMPLER_PERF_H

#include "unwind.h"

/* All zeros is a closed one. */
struct perf {
	int64_t period_ns; /* also after a failure */
	int fd;
	bool off;
	int32_t slowing; /* samples come this many periods apart */
	struct perf_event_mmap_page *ring;
	uint64_t running_ns; /* at the latest sample */
};

struct perf_sample {
	int64_t time_ns;
	int64_t running_ns; /* since the sample before */
	struct snapshot snapshot; /* good until the next call */
};

/* Returns 0 or -errno. A tid of 0 is the calling thread. */
int perf_open(struct perf *perf, pid_t tid, int64_t period_ns);
void perf_turn(struct perf *perf, bool on);
void perf_slow_down(struct perf *perf, int32_t factor);
/* How many samples wait to be read. */
size_t perf_count(const struct perf *perf);
bool perf_next(struct perf *perf, struct perf_sample *sample);
void perf_close(struct perf *perf);

#endif
