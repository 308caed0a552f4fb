/* What the signal library's files share about bursts. */
#ifndef SIGNAL_BURST_H
#define SIGNAL_BURST_H

#include <errno.h>
#include <gpuprof/signal.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

static inline int64_t burst_end(const struct gpuprof_burst *burst)
{
	return burst->start_ns + burst->duration_ns;
}

static inline bool burst_may_follow(const struct gpuprof_burst *burst, int64_t earliest_ns)
{
	int64_t end_ns = 0;

	return burst->start_ns >= earliest_ns && burst->duration_ns >= 0 &&
	       !__builtin_add_overflow(burst->start_ns, burst->duration_ns, &end_ns) &&
	       end_ns < INT64_MAX && isfinite(burst->value);
}

/* Ends the making of `made`: it becomes `out`, or is freed if `status` is a failure. */
static inline int signal_deliver(struct gpuprof_signal *made, struct gpuprof_signal *out,
				 int status)
{
	gpuprof_signal_free(status ? made : out);
	if (!status)
		*out = *made;
	return status;
}

#endif
