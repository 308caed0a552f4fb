/* Expands a capture's name, and creates and locks the file. */
#include "run/capture_file.h"

#include "base/file.h"
#include "base/log.h"
#include "run/job.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

char *host_name(void)
{
	char name[HOST_NAME_MAX + 1] = "";

	gethostname(name, sizeof(name) - 1);
	return xstrdup(name);
}

static char *expansion(char letter)
{
	const time_t now = time(NULL);
	struct tm local;
	char stamp[32];

	switch (letter) {
	case 'p':
		return xprintf("%d", getpid());
	case 'h':
		return host_name();
	case 'r':
		return xprintf("%d", MAX(job_find().rank, 0));
	case 't':
		strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime_r(&now, &local));
		return xstrdup(stamp);
	case '%':
		return xstrdup("%");
	default:
		return NULL;
	}
}

static char *expand(const char *pattern)
{
	byte_vec name = {0};

	for (const char *at = pattern; *at; at++) {
		char *piece = *at == '%' ? expansion(*++at) : xstrndup(at, 1);

		if (!piece) {
			log_error("%s: a capture's name may hold %%p, %%h, %%r, %%t and %%%%",
				  pattern);
			vec_free(&name);
			return NULL;
		}
		bytes_add(&name, piece, strlen(piece));
		free(piece);
	}
	bytes_add(&name, "", 1);
	return (char *)name.at;
}

char *capture_name(const char *pattern, const char *program)
{
	if (pattern)
		return expand(pattern);

	const char *base = path_base(program);
	char *suffix = expand(job_find().rank < 0 ? "%t-%p" : "%t-%p.%r");
	char *name = xprintf("%.100s-%s.gpuprof", base + strspn(base, ".-"), suffix);

	free(suffix);
	return name;
}

int capture_file_create(struct capture_file *file, const char *path)
{
	struct stat info;

	*file = (struct capture_file){.path = xstrdup(path), .fd = -1};
	if (stat(path, &info) == 0 && !S_ISREG(info.st_mode))
		return log_error("cannot write the capture to %s: it is not a regular file", path);
	if (file_is_locked(path))
		return log_error("another gpuprof is writing %s; put %%p or %%r in the name", path);
	if (lstat(path, &info) == 0) {
		file->old_path = xprintf("%s.old", path);
		if (rename(path, file->old_path) != 0)
			return log_error("cannot move %s to %s: %s", path, file->old_path,
					 strerror(errno));
	}
	file->fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (file->fd < 0)
		return log_error("cannot create %s: %s", path, strerror(errno));
	/* Tells a reader that the capture is still being written. */
	flock(file->fd, LOCK_EX | LOCK_NB);
	return 0;
}

int capture_file_restore(const struct capture_file *file)
{
	if (access(file->path, F_OK) == 0)
		return 0;

	const int copy = open(file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	ssize_t copied = copy;

	for (off_t offset = 0;
	     copy >= 0 && (copied = sendfile(copy, file->fd, &offset, INT_MAX)) > 0;)
		;
	if (copied < 0)
		log_error("%s was removed during the run, and cannot be written again: %s",
			  file->path, strerror(errno));
	if (copy >= 0)
		close(copy);
	return copied < 0 ? -1 : 0;
}

void capture_file_undo(const struct capture_file *file)
{
	if (file->fd >= 0 && (!file->old_path || rename(file->old_path, file->path) != 0))
		unlink(file->path);
}

void capture_file_close(struct capture_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	free(file->path);
	free(file->old_path);
}
