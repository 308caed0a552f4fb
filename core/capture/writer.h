/* Appends blocks to a capture. After a failure it writes nothing more, and keeps returning it. */
#ifndef CAPTURE_WRITER_H
#define CAPTURE_WRITER_H

#include "capture/encode.h"

struct writer;

/* Starts an empty file with the preamble. `fd` stays the caller's. */
struct writer *writer_new(int fd);
/* These return 0 or -errno. The header gives the process, and for facts the type. */
int writer_facts(struct writer *writer, struct block_header *header, const byte_vec *facts);
int writer_records(struct writer *writer, const struct block_header *origin,
		   const struct gpuprof_record *records, size_t count);
/* Where the next block goes. */
uint64_t writer_offset(const struct writer *writer);
int writer_status(const struct writer *writer);
void writer_free(struct writer *writer);

#endif
