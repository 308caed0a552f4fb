/* Files and paths. Functions that return int give -errno on failure. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include "host/memory.h"

#include <stdbool.h>
#include <sys/stat.h>

/* A short file is -ENODATA. */
int file_read_at(int fd, void *data, size_t size, uint64_t offset);
int file_write_at(int fd, const void *data, size_t size, uint64_t offset);
/* The whole file, with a NUL after it that `count` leaves out. -EFBIG past `limit`. */
int file_slurp(const char *path, size_t limit, byte_vec *contents);
/* The first line of a small file, or an empty string. The caller frees it. */
char *file_first_line(const char *path);

/* Removes the files in a folder, but for one if `spared` is set. */
int file_empty_folder(const char *path, const char *spared);
/* Removes the files in a folder, and then the folder. */
int file_remove_folder(const char *path);
/* Also removes the folders in it. It follows no link. */
int file_remove_tree(const char *path);

/* Does anyone hold an exclusive flock() on it? The first gives 1, 0 or -errno. */
int file_lock_state(const char *path);
bool file_is_locked(const char *path);

/* Is it a pipe or a socket that nobody reads any more? */
bool file_reader_is_gone(int fd);
/* Gives a new file the group and the permissions of the one that it replaces. */
void file_inherit_access(int fd, const struct stat *old);

/* The one that was set, or else TMPDIR or /tmp. The string is not copied. */
void file_set_temporary_folder(const char *folder);
const char *file_temporary_folder(void);
/* Opens a file with no name in that folder. */
int file_open_scratch(void);

/* The caller frees these. A relative `path` is taken from `folder`, or the current one. */
char *path_absolute(const char *folder, const char *path);
char *path_folder(const char *path);
const char *path_base(const char *path);

#endif
