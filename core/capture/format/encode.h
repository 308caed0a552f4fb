/* Turns records into the payload of a block. */
#ifndef CAPTURE_FORMAT_ENCODE_H
#define CAPTURE_FORMAT_ENCODE_H

#include "capture/format/format.h"
#include "host/memory.h"

#include <gpuprof/record.h>

struct payload {
	byte_vec bytes;
	VEC(size_t) breaks; /* offsets where the bytes' statistics change */
};

/* A record that is like the one before it, but for its time. */
struct repeat {
	int64_t start_ns, duration_ns;
};

struct encoder;

struct encoder *encoder_new(void);
/*
 * Adds records of one process, in any order, whose labels, tracks, keys and statuses are interned.
 * Returns how many it took: fewer than `count` once the block is full.
 */
size_t encoder_add(struct encoder *encoder, const struct gpuprof_record *records, size_t count);
/* Follows the record that was added last. The caller keeps to BLOCK_MAX_RECORDS. */
void encoder_repeat(struct encoder *encoder, const struct repeat *repeats, size_t count);
/* Fills in the header's count, flags and times, and starts anew. False if there was no record. */
bool encoder_finish(struct encoder *encoder, struct block_header *header, struct payload *payload);
void encoder_free(struct encoder *encoder);

#endif
