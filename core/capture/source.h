/* One or more captures, opened for reading as a single run. */
#ifndef CAPTURE_SOURCE_H
#define CAPTURE_SOURCE_H

#include "capture/decode.h"
#include "capture/writer.h"

#include <zstd.h>

struct source_capture {
	const char *path;
	byte_vec facts; /* of its end block, or else its run block */
	int64_t start_ns, end_ns; /* on its own clock */
	int64_t shift_ns; /* from its clock to the run's */
	struct map processes; /* struct source_process, by number */
};

struct source_process {
	struct gpuprof_process public;
	struct source_capture *capture;
	byte_vec facts;
	string_vec command;
	int64_t end_ns; /* on the capture's clock */
};

struct source_block {
	struct block_header header;
	uint64_t offset;
	int64_t first_ns, last_ns; /* on the run's clock */
	struct source_process *process;
	bool in_scratch, damaged;
};

struct source_loss {
	uint64_t records, messages;
};

struct source {
	struct catalog catalog;
	VEC(struct source_capture *) captures;
	VEC(struct source_process *) processes; /* by id */
	VEC(struct source_block) blocks; /* by first_ns, after source_sort */
	int64_t wall_ns;
	bool complete;
	struct map warnings; /* their text is the key */
	struct map losses; /* struct source_loss, by cause */

	/* One capture is open at a time, so that any number can be merged. */
	const struct source_capture *open_capture;
	int open_fd;
	/* Holds blocks that are in no capture: recovered ones, and derived ones. */
	int scratch_fd;
	struct writer *scratch;
	ZSTD_DCtx *zstd;
};

/* Returns NULL after saying why. `paths` must outlive the source. */
struct source *source_open(char *const *paths, size_t count);
void source_close(struct source *source);

/*
 * Calls decoder_open or decoder_next for a block. A block that turns out to be damaged is counted
 * as lost, once, and gives NULL or 0.
 */
struct decoder *source_decode(struct source *source, struct source_block *block);
size_t source_next(struct source *source, struct source_block *block, struct decoder *decoder,
		   struct gpuprof_record **records);

/* Adds records of one process, on the run's clock. Returns 0, or -1 after saying why. */
int source_add_records(struct source *source, struct gpuprof_record *records, size_t count);
void source_sort(struct source *source);

void source_warn(struct source *source, const char *format, ...) GPUPROF_PRINTF(2, 3);
void source_lose(struct source *source, const char *cause, uint64_t records, uint64_t messages);

/* For index.c: NULL after saying why. */
struct writer *source_scratch(struct source *source);
/* index.c: lists a capture's blocks and processes. Returns 0, or -1 after saying why. */
int source_index(struct source *source, struct source_capture *capture, int fd);

#endif
