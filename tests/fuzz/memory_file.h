/* A fuzzer's input as a file with a path. */
#ifndef TESTS_FUZZ_MEMORY_FILE_H
#define TESTS_FUZZ_MEMORY_FILE_H

#include "base/file.h"

#include <sys/mman.h>
#include <unistd.h>

/* A file that has a path, and is on no disk. */
struct memory_file {
	int fd;
	char *path;
};

static inline struct memory_file memory_file_open(const void *data, size_t size)
{
	const int fd = memfd_create("fuzz", MFD_CLOEXEC);

	if (fd < 0 || file_write_at(fd, data, size, 0) < 0)
		abort();
	return (struct memory_file){fd, xprintf("/proc/self/fd/%d", fd)};
}

static inline void memory_file_close(struct memory_file file)
{
	close(file.fd);
	free(file.path);
}

#endif
