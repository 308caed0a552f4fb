/* Appends blocks to a capture. After a failure it writes nothing more, and keeps returning it. */
#ifndef CAPTURE_WRITE_WRITER_H
#define CAPTURE_WRITE_WRITER_H

#include "capture/format/encode.h"

struct writer;

struct written {
	uint64_t count;
	int64_t last_ns; /* their latest end */
	int64_t refused_ns; /* the earliest start of those left out, or INT64_MAX */
};

/* Starts an empty file with the preamble. `fd` stays the caller's. */
struct writer *writer_new(int fd);
/* These return 0 or -errno. The header gives the process and the type, by default records. */
int writer_facts(struct writer *writer, struct block_header *header, const byte_vec *facts);
int writer_records(struct writer *writer, const struct block_header *origin,
		   const struct gpuprof_record *records, size_t count);
/* Appends a block of another file as it is. */
int writer_copy(struct writer *writer, int fd, uint64_t offset, const struct block_header *header);

/* writer_records, a few records at a time. They need not outlive the call that adds them. */
void writer_begin(struct writer *writer, const struct block_header *origin);
void writer_add(struct writer *writer, const struct gpuprof_record *records, size_t count);
/* Like encoder_repeat. */
void writer_repeat(struct writer *writer, const struct repeat *repeats, size_t count);
struct written writer_end(struct writer *writer);

/* Blocks of records that would take the file past `size` are left out. */
void writer_limit(struct writer *writer, uint64_t size);
/* Goes on at `offset`, in a file that already has blocks. */
void writer_seek(struct writer *writer, uint64_t offset);
/* Where the next block goes. */
uint64_t writer_offset(const struct writer *writer);
int writer_status(const struct writer *writer);
void writer_free(struct writer *writer);

#endif
