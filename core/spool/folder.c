/* Recognises a run's spool by its session file, and removes it. */
#include "spool/folder.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

/* A process that outlives the run may be making its files just now. */
#define REMOVAL_TRIES 3

int spool_folder_read_session(const char *folder, uint64_t run_id, struct session *session)
{
	char *path = xprintf("%s/" SESSION_FILE, folder);
	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	const int status =
		fd < 0 ? -errno
		       : file_read_at(fd, session, offsetof(struct session, switched_ns), 0);

	if (fd >= 0)
		close(fd);
	free(path);
	if (status)
		return status;
	return session->magic == SESSION_MAGIC && session->run_id == run_id ? 0 : -ESRCH;
}

int spool_folder_remove(const char *folder)
{
	int status = -ENOTEMPTY;

	/* The session file goes last, since it proves whose the others are. */
	for (int i = 0; i < REMOVAL_TRIES && status == -ENOTEMPTY; i++) {
		file_empty_folder(folder, SESSION_FILE);
		status = file_remove_folder(folder);
	}
	return status == -ENOENT ? 0 : status;
}

int spool_folder_remove_if_own(const char *folder, uint64_t run_id)
{
	struct session session = {0};
	struct stat info;

	if (strncmp(path_base(folder), SPOOL_FOLDER_PREFIX, strlen(SPOOL_FOLDER_PREFIX)) != 0)
		return 0;
	if (spool_folder_read_session(folder, run_id, &session) == 0)
		return spool_folder_remove(folder);

	/* gpuprof may have been killed as it made the folder, or as it removed it. */
	char *path = xprintf("%s/" SESSION_FILE, folder);

	if (lstat(path, &info) == 0 && S_ISREG(info.st_mode) && !info.st_size)
		unlink(path);
	rmdir(folder);
	free(path);
	return 0;
}

/* While the process lives, an exec may be about to make the link its new image's. */
void spool_folder_tidy_link(const char *folder, int32_t pid)
{
	char *link = xprintf("%s/%d" SPOOL_LINK_SUFFIX, folder, pid);

	if (kill(pid, 0) != 0 && errno == ESRCH && access(link, F_OK) != 0)
		unlink(link);
	free(link);
}
