/*
 * What each thread has done, from its samples and its long calls, for as long as a gap on a device
 * may still reach back to it. All zeros is an empty one.
 */
#ifndef ANALYSIS_CODE_HISTORY_H
#define ANALYSIS_CODE_HISTORY_H

#include "analysis/activity.h"
#include "host/map.h"

/* `weight_ns` of one thing, spread evenly from start_ns to end_ns. */
struct stretch {
	const struct gpuprof_stack *stack; /* a sample may have none */
	const char *state;
	bool exact; /* a timed call, and not samples */
	int64_t start_ns, end_ns;
	int64_t reach_ns; /* the latest end of it and all before it */
	double weight_ns;
};

struct thread_history {
	VEC(struct stretch) stretches; /* by start */
	size_t compacted; /* how many were left the last time */
	int64_t call_end_ns;
	const struct gpuprof_process *sampler;
	const struct gpuprof_process *process; /* known once it has given a device work */
};

struct history {
	struct map threads; /* by host and tid */
	VEC(struct thread_history *) by_track;
	VEC(struct thread_history *) sampled, overgrown;
	uint64_t count; /* of the stretches ever added */
};

struct thread_history *history_thread(struct history *history, const struct gpuprof_track *track);
void history_add_sample(struct history *history, const struct gpuprof_record *sample);
void history_add_call(struct history *history, const struct gpuprof_record *call,
		      const char *state);
/* Bounds memory, by merging stretches that no gap to come can tell apart. */
void history_compact(struct history *history, const struct activity *activity);
void history_free(struct history *history);

bool state_is_wait(const char *state);
/* The index of the first stretch that may reach `time_ns`. */
size_t history_seek(const struct thread_history *thread, int64_t time_ns);
/* The part of its weight that lies in [from_ns, to_ns). */
double stretch_within(const struct stretch *stretch, int64_t from_ns, int64_t to_ns);

#endif
