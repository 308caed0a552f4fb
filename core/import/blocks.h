/* Writes an imported process's records, and the stacks that they use, as blocks. */
#ifndef IMPORT_BLOCKS_H
#define IMPORT_BLOCKS_H

#include "capture/write/writer.h"
#include "import/intake.h"

/* Set the first four members, and leave the rest 0. */
struct import_blocks {
	const struct intake *intake;
	struct writer *writer;
	uint32_t first_process; /* the capture has so many from earlier files */
	int64_t shift_ns; /* from the events' clock to the capture's */

	struct block_header origin;
	size_t count; /* in the block that is being filled */
	byte_vec stacks; /* facts that are yet to be written */
	size_t stacks_size; /* of those that have been */
	VEC(uint32_t)
	stack_owners, location_owners; /* the last process that each was written for */
};

/* A process's records come together. `stack` is one of the intake's, or 0. */
void import_blocks_add(struct import_blocks *blocks, struct gpuprof_record *record, uint32_t stack);
/* Writes what is left, and frees it. */
void import_blocks_finish(struct import_blocks *blocks);

#endif
