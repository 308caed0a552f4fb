/*
 * Reads a Python thread's frames, without the GIL and without calling the interpreter. The probe
 * and the sampler both use it, so it needs only libc.
 */
#ifndef STACKS_PYTHON_FRAMES_H
#define STACKS_PYTHON_FRAMES_H

#include "../cache.h"
#include "../memory.h"
#include "layout.h"

#include <gpuprof/recorder.h>

#define PYTHON_MOST_FRAMES 256
#define PYTHON_MOST_THREADS 1024

struct python_frame {
	uint64_t code;
	int64_t offset; /* of its instruction, in bytes; negative before the first */
};

struct python_line {
	char function[256], file[1024];
	uint32_t line;
};

/* One way of reading one interpreter. */
struct python_reader {
	const struct python *python;
	struct memory *memory; /* NULL for the calling thread's own frames */
	const struct gpuprof_recorder *recorder;
	struct cache *locations;
	struct python_line *scratch;
};

/* The latest stack of another thread. All zeros is an empty one. */
struct python_trail {
	size_t count;
	struct python_frame frames[PYTHON_MOST_FRAMES];
	uint32_t locations[PYTHON_MOST_FRAMES]; /* 0 for a frame that could not be read */
};

/* The thread states of the main interpreter. Both return 0 at the end. */
uint64_t python_first_thread(const struct python_reader *reader);
uint64_t python_next_thread(const struct python_reader *reader, uint64_t thread);
uint64_t python_pthread(const struct python_reader *reader, uint64_t thread);
bool python_is_collecting(const struct python_reader *reader);

/* Returns how many frames it gave, innermost first. */
size_t python_walk(const struct python_reader *reader, uint64_t thread, struct python_frame *frames,
		   size_t most);
/* Tells frames apart, also if a code object has been freed and another has its address. */
uint64_t python_hash(const struct python_reader *reader, const struct python_frame *frame);
/* Fills reader->scratch. Returns false if the frame runs no code object. */
bool python_describe(const struct python_reader *reader, const struct python_frame *frame);
/* The recorder's id, or 0. */
uint32_t python_location(const struct python_reader *reader, const struct python_frame *frame);
/* Brings the trail up to date. Returns whether it has changed. */
bool python_follow(const struct python_reader *reader, uint64_t thread, struct python_trail *trail);

#endif
