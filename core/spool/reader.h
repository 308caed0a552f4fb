/* Reads one process's spool. The program can write to it, so nothing in it is trusted. */
#ifndef SPOOL_READER_H
#define SPOOL_READER_H

#include "capture/format/catalog.h"
#include "capture/format/encode.h"
#include "capture/write/open_ranges.h"
#include "spool/file.h"
#include "spool/timebase.h"

struct spool_meaning {
	uint32_t kind; /* enum definition_kind */
	const void *item;
};

struct spool_reader {
	struct spool_file file;
	uint32_t number;
	struct catalog catalog;
	VEC(struct spool_meaning) meanings; /* by id - 1 */
	uint32_t dictionary, dictionary_offset, dictionary_hops;
	string_vec warnings;
	byte_vec end_facts; /* for its last process block */
	byte_vec stacks; /* facts that the capture does not have yet */
	uint32_t described; /* definitions that it had already when the spool was opened */
	struct open_ranges open_ranges;
	uint64_t last_sequence; /* if set, chunks that were opened after that one are not read */
	int64_t unfinished_until_ns; /* set while its slots are read */
	uint32_t announced; /* slots that were in use then */
	bool has_probe; /* or a sampler: it has recorded more than marks */
	bool listed; /* the capture has a block of its process */
	uint64_t unreadable; /* records that made no sense */
};

#define SPOOL_BATCH 64
#define SPOOL_REPEATS 512

/* A copy of one chunk, and the records that were last made of it. */
struct spool_batch {
	uint64_t sequence;
	int64_t opened_ns;
	uint64_t *words;
	size_t word_count, parsed;
	struct gpuprof_record records[SPOOL_BATCH];
	struct gpuprof_attribute attributes[SPOOL_BATCH * GPUPROF_MAX_ATTRIBUTES];
	size_t attribute_count;
	struct catalog names; /* those that its records carry themselves */
	/* These follow the last record. Calls come fastest in runs, such as of arguments set. */
	struct repeat repeats[SPOOL_REPEATS];
	size_t repeat_count;
};

/* NULL if it cannot be read, with an errno in *error; or is not ready or no spool, with 0. */
struct spool_reader *spool_reader_open(const char *folder, uint32_t number, bool writable,
				       int *error);
/* Maps chunks that have been added, and reads new definitions. */
void spool_reader_sync(struct spool_reader *reader);
/* Copies what a chunk holds now. False if that is nothing, or it was reused meanwhile. */
bool spool_reader_copy(struct spool_reader *reader, uint32_t index, struct spool_batch *batch);
/*
 * Makes the copy's next records, and returns their number, or 0 at its end. `timebase` must reach
 * past the moment of copying.
 */
size_t spool_reader_parse(struct spool_reader *reader, struct timebase *timebase,
			  struct spool_batch *batch);
void spool_reader_close(struct spool_reader *reader);
void spool_batch_free(struct spool_batch *batch);

#endif
