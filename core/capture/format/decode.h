/* Reads a block's records a few at a time, so that an open block costs little memory. */
#ifndef CAPTURE_FORMAT_DECODE_H
#define CAPTURE_FORMAT_DECODE_H

#include "capture/format/catalog.h"
#include "capture/format/format.h"

#define DECODE_BATCH 128

struct decoder;

/* Takes ownership of `payload`. Adds `shift_ns` to all times. NULL if it is malformed. */
struct decoder *decoder_open(const struct block_header *header, byte_vec *payload,
			     struct catalog *catalog, const struct gpuprof_process *process,
			     int64_t shift_ns);
/*
 * The next records, by start. They are the caller's to change, until the next call.
 * Returns their number, 0 at the end, or -1 if the block is malformed.
 */
int decoder_next(struct decoder *decoder, struct gpuprof_record **records);
void decoder_close(struct decoder *decoder);

/* Takes over memory, and frees it once the records that it holds are of no more use. */
struct keeper {
	void (*keep)(void *context, void *memory, size_t size);
	void *context;
};

/* Before decoder_next, for records that must outlast it. */
void decoder_yield_batch(struct decoder *decoder, const struct keeper *keeper);
/* In place of decoder_close, for the same. */
void decoder_yield_all(struct decoder *decoder, const struct keeper *keeper);

#endif
