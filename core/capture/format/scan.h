/* Finds and reads the blocks of a file, stepping over damage. */
#ifndef CAPTURE_FORMAT_SCAN_H
#define CAPTURE_FORMAT_SCAN_H

#include "capture/format/format.h"
#include "host/memory.h"

#include <stdbool.h>

struct scan {
	int fd;
	uint64_t offset; /* of the next block, or of an unfinished one at the end */
	uint64_t size; /* of the file, when last looked at */
	uint64_t damaged_bytes;
};

/* False at the end. Call it again to go on through a file that has grown. */
bool scan_next(struct scan *scan, struct block_header *header, uint64_t *block_offset);
/* Unpacks and checks a block's payload. Returns 0, -EBADMSG or another -errno. */
int block_read(int fd, uint64_t block_offset, const struct block_header *header, byte_vec *payload);
/* Frees what block_read keeps for the calling thread. */
void block_read_done(void);

#endif
