/* The samples of the threads that are on the timeline. They say what a thread did in a gap. */
#ifndef SINKS_HTML_SAMPLES_H
#define SINKS_HTML_SAMPLES_H

#include "host/map.h"
#include "windows.h"

struct sampled_track {
	const struct gpuprof_track *track;
	uint64_t count;
	uint32_t thread; /* 0 unless it is on the timeline */
};

/* All zeros is an empty one. */
struct samples {
	VEC(struct sampled_track) tracks; /* by id */
	struct map threads, states;
	uint64_t wanted, limit, written;
	int64_t last_start_ns;
	struct buffer json;
};

/* A sampler's track is not the program's, so threads have numbers of their own, from 1. */
uint32_t samples_thread(struct samples *samples, const struct gpuprof_track *track);
/* The first pass, the choice once every thread has its number, and the second pass. */
void samples_survey(struct samples *samples, const struct gpuprof_record *sample);
void samples_choose(struct samples *samples, uint64_t limit);
void samples_take(struct samples *samples, const struct gpuprof_record *sample, uint32_t frame,
		  const struct windows *windows);
void add_samples(struct buffer *json, struct samples *samples);
void samples_free(struct samples *samples);

#endif
