/* Finds a capture's summary from the end of its file, without a walk over its blocks. */
#ifndef CAPTURE_READ_SUMMARY_BLOCKS_H
#define CAPTURE_READ_SUMMARY_BLOCKS_H

#include "capture/format/scan.h"

/* The number of records that it sums up; -1 if there is none, or it is another release's. */
int64_t summary_records(int fd);
/* Returns false if it cannot be read. */
bool summary_read_piece(int fd, enum summary_piece piece, byte_vec *payload);

#endif
