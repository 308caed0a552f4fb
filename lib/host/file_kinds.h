/* Names the files that people often give in place of a trace. */
#ifndef HOST_FILE_KINDS_H
#define HOST_FILE_KINDS_H

#include <stddef.h>

/* So many of a file's first bytes are enough. */
#define FILE_KIND_HEAD 512

/* Such as "a zip archive; unpack it first", or NULL. */
const char *file_kind_of(const char *head, size_t size);

#endif
