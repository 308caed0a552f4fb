/* Names the files that people often give in place of a trace. */
#ifndef HOST_FILE_KINDS_H
#define HOST_FILE_KINDS_H

#include <stddef.h>

/* Such as "a zip archive; unpack it first", or NULL. */
const char *file_kind_of(const char *head, size_t size);
/* The same from the start of an open file. */
const char *file_kind_read(int fd);

#endif
