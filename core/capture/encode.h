/* Turns records into the payload of a block. */
#ifndef CAPTURE_ENCODE_H
#define CAPTURE_ENCODE_H

#include "base/mem.h"
#include "capture/format.h"

#include <gpuprof/record.h>

struct payload {
	byte_vec bytes;
	VEC(size_t) breaks; /* offsets where the bytes' statistics change */
};

struct encoder;

struct encoder *encoder_new(void);
/*
 * Takes 1 to BLOCK_MAX_RECORDS records of one process, in any order, whose labels, tracks, keys
 * and statuses are interned. Fills in the header's count, flags and times.
 */
void encoder_run(struct encoder *encoder, const struct gpuprof_record *records, size_t count,
		 struct block_header *header, struct payload *payload);
void encoder_free(struct encoder *encoder);

#endif
