/* One card's samples, from its hardware buffer to the recorder. */
#ifndef NVIDIA_COUNTERS_STREAM_H
#define NVIDIA_COUNTERS_STREAM_H

#include "metrics.h"

#include <gpuprof/recorder.h>

struct stream {
	struct chip *chip;
	const struct gpuprof_recorder *recorder;
	struct metrics metrics;
	uint32_t track, labels[MAX_METRICS];
	int64_t period_ns;
	uint64_t samples;
	CUpti_PmSampling_Object *sampler;
	bool running;
	uint8_t *configuration; /* CUPTI goes on reading it */
	uint8_t *image;
	size_t image_size;
};

/* Takes a stream of zeros with `chip` set, and starts sampling. Close it either way. */
int stream_open(struct stream *stream, const struct gpuprof_host *host);
/* Makes the track and the labels that stream_drain writes to. */
void stream_attach(struct stream *stream, const struct gpuprof_recorder *recorder);
/* Writes the samples taken so far. */
int stream_drain(struct stream *stream, const struct gpuprof_host *host);
void stream_stop(struct stream *stream);
void stream_close(struct stream *stream);

#endif
