/* Writes and reads the packer's note of how far the capture has got. */
#include "spool/checkpoint.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Spools that earlier releases left have it under this name too. */
#define CHECKPOINT_FILE "ledger"

static int open_in(const char *folder, int flags)
{
	char *path = path_absolute(folder, CHECKPOINT_FILE);
	const int fd = open(path, flags | O_CLOEXEC | O_NONBLOCK, 0600);

	free(path);
	return fd;
}

int checkpoint_open(const char *folder)
{
	const int fd = open_in(folder, O_RDWR | O_CREAT);

	/* It may wait, for the moment that a reader takes to try the lock. */
	if (fd >= 0)
		TEMP_FAILURE_RETRY(flock(fd, LOCK_EX));
	return fd;
}

/* An entry that cannot be written leaves an earlier one, which accuses no capture wrongly. */
void checkpoint_note(int fd, struct checkpoint_entry entry)
{
	if (fd >= 0)
		file_write_at(fd, &entry, sizeof(entry), 0);
}

bool checkpoint_was_removed(int fd)
{
	struct stat info;

	return fd >= 0 && fstat(fd, &info) == 0 && !info.st_nlink;
}

bool checkpoint_is_held(const char *folder)
{
	char *path = path_absolute(folder, CHECKPOINT_FILE);
	const bool held = file_is_locked(path);

	free(path);
	return held;
}

struct checkpoint_entry checkpoint_read(const char *folder)
{
	const int fd = open_in(folder, O_RDONLY);
	struct checkpoint_entry entry = {0};

	if (fd < 0)
		return entry;
	if (file_read_at(fd, &entry, sizeof(entry), 0) < 0)
		entry = (struct checkpoint_entry){0};
	close(fd);
	return entry;
}
