/* Whole reads and writes, temporary files, and paths. */
#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

int file_read_at(int fd, void *data, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		const ssize_t got = TEMP_FAILURE_RETRY(
			pread(fd, (char *)data + done, size - done, (off_t)(offset + done)));

		if (got <= 0)
			return got ? -errno : -ENODATA;
		done += (size_t)got;
	}
	return 0;
}

int file_write_at(int fd, const void *data, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		const ssize_t put = TEMP_FAILURE_RETRY(
			pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done)));

		if (put <= 0)
			return put ? -errno : -EIO;
		done += (size_t)put;
	}
	return 0;
}

int file_slurp(const char *path, size_t limit, byte_vec *contents)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	int status = fd < 0 ? -errno : 0;

	while (!status) {
		uint8_t piece[4096];
		const ssize_t got = TEMP_FAILURE_RETRY(read(fd, piece, sizeof(piece)));

		if (got == 0)
			break;
		if (got < 0)
			status = -errno;
		else if (contents->count + (size_t)got > limit)
			status = -EFBIG;
		else
			bytes_add(contents, piece, (size_t)got);
	}
	if (fd >= 0)
		close(fd);
	bytes_add(contents, "", 1);
	contents->count--;
	return status;
}

char *file_first_line(const char *path)
{
	byte_vec contents = {0};

	file_slurp(path, 4096, &contents);
	*strchrnul((char *)contents.at, '\n') = '\0';
	return (char *)contents.at;
}

int file_empty_folder(const char *path, const char *spared)
{
	DIR *listing = opendir(path);

	if (!listing)
		return -errno;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		if (!spared || strcmp(entry->d_name, spared) != 0)
			unlinkat(dirfd(listing), entry->d_name, 0);
	}
	closedir(listing);
	return 0;
}

int file_remove_folder(const char *path)
{
	const int status = file_empty_folder(path, NULL);

	return rmdir(path) == 0 ? 0 : status ? status : -errno;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
	return remove(path);
}

int file_remove_tree(const char *path)
{
	return nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) == 0 ? 0 : -errno;
}

int file_lock_state(const char *path)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	const int error = fd < 0 || flock(fd, LOCK_SH | LOCK_NB) != 0 ? errno : 0;

	if (fd >= 0)
		close(fd);
	return error == EWOULDBLOCK ? 1 : -error;
}

bool file_is_locked(const char *path)
{
	return file_lock_state(path) > 0;
}

bool file_reader_is_gone(int fd)
{
	struct pollfd watched = {.fd = fd};
	struct stat info;

	return fstat(fd, &info) == 0 && (S_ISFIFO(info.st_mode) || S_ISSOCK(info.st_mode)) &&
	       poll(&watched, 1, 0) > 0;
}

void file_inherit_access(int fd, const struct stat *old)
{
	mode_t mode = old->st_mode & ACCESSPERMS;

	/* Another group gets no more than everyone had. */
	if (fchown(fd, (uid_t)-1, old->st_gid) != 0)
		mode &= ~(mode_t)S_IRWXG | mode << 3;
	fchmod(fd, mode);
}

static const char *temporary_folder;

void file_set_temporary_folder(const char *folder)
{
	temporary_folder = folder;
}

const char *file_temporary_folder(void)
{
	const char *folder = temporary_folder ? temporary_folder : getenv("TMPDIR");

	return folder && *folder ? folder : "/tmp";
}

int file_open_scratch(void)
{
	char *path = xprintf("%s/gpuprof-XXXXXX", file_temporary_folder());
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd < 0)
		fd = -errno;
	else
		unlink(path);
	free(path);
	return fd;
}

char *path_absolute(const char *folder, const char *path)
{
	if (path[0] == '/')
		return xstrdup(path);
	while (strncmp(path, "./", 2) == 0)
		path += 2;
	if (folder)
		return xprintf("%s/%s", folder, path);

	char *current = getcwd(NULL, 0);
	char *whole = xprintf("%s/%s", current ? current : ".", path);

	free(current);
	return whole;
}

char *path_folder(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? xstrndup(path, MAX((size_t)(slash - path), 1)) : xstrdup(".");
}

const char *path_base(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}
