/* One process's spool file, mapped: as a whole while the address space allows, or else by chunk. */
#ifndef SPOOL_FILE_H
#define SPOOL_FILE_H

#include "spool/layout.h"

struct spool_file {
	char *path;
	bool writable;
	struct spool_header *header; /* moves in spool_file_follow */
	uint32_t chunk_count;
	uint32_t mapped_count; /* the chunks that follow the header in its mapping */
	struct spool_chunk *window; /* one of the others, or NULL */
	uint32_t window_index;
	int error; /* the errno of a failure, after which something is unread; the user clears it */
};

/* Takes over `path`. False without an error if it is not ready, or no spool. Close it either way.
 */
bool spool_file_open(struct spool_file *file, char *path, bool writable);
/* Learns of chunks that have been added. */
void spool_file_follow(struct spool_file *file);
/* Valid until the next call of either. After a failure it looks like a free chunk. */
struct spool_chunk *spool_file_chunk(struct spool_file *file, uint32_t index);
/* Hands it back to the recorder. */
void spool_file_free_chunk(struct spool_file *file, uint32_t index);
void spool_file_close(struct spool_file *file);

#endif
