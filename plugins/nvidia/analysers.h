/* The parts of the plugin's analyser, which analyser.c puts together. Each makes one table. */
#ifndef NVIDIA_ANALYSERS_H
#define NVIDIA_ANALYSERS_H

#include "host/map.h"
#include "source.h"

#include <gpuprof/analyser.h>

/* driver/buffers.c */
extern const struct gpuprof_table buffers_table;
void buffers_add_rows(const struct gpuprof_analysis *analysis);

/* cuda/namesakes.c */
struct namesakes {
	struct named *at; /* by label id */
	size_t count, room;
};

extern const struct gpuprof_table namesakes_table;
void namesakes_feed(struct namesakes *namesakes, const struct gpuprof_record *const *records,
		    size_t count);
void namesakes_finish(const struct namesakes *namesakes, const struct gpuprof_analysis *analysis);
void namesakes_release(struct namesakes *namesakes);

#endif
