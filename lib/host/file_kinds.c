/* Knows archives and compressed files by their magic numbers. */
#include "host/file_kinds.h"

#include "guest/macros.h"

#include <string.h>
#include <unistd.h>

/* So many of a file's first bytes are enough. */
#define HEAD_SIZE 512

static const struct {
	size_t offset;
	const char *magic, *kind;
} kinds[] = {
	{0, "PK\3\4", "a zip archive; unpack it first"},
	{257, "ustar", "a tar archive; unpack it first"},
	{0, "\x1f\x8b", "a gzipped file; unpack it first"},
	{0, "\3757zXZ", "an xz file; unpack it first"},
	{0, "\x28\xb5\x2f\xfd", "a zstd file; unpack it first"},
	{0, "BZh", "a bzip2 file; unpack it first"},
	{0, "SQLite format 3",
	 "an SQLite database, which the importer nsys reads once it is unpacked"},
	{0, "version https://git-lfs", "a pointer of Git LFS; get the file with `git lfs pull`"},
};

const char *file_kind_of(const char *head, size_t size)
{
	for (size_t i = 0; i < LENGTH(kinds); i++) {
		const size_t length = strlen(kinds[i].magic);

		if (size >= kinds[i].offset + length &&
		    memcmp(head + kinds[i].offset, kinds[i].magic, length) == 0)
			return kinds[i].kind;
	}
	return NULL;
}

const char *file_kind_read(int fd)
{
	char head[HEAD_SIZE];
	const ssize_t size = pread(fd, head, sizeof(head), 0);

	return file_kind_of(head, (size_t)MAX(size, 0));
}
