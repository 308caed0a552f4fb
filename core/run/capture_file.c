/* Expands a capture's name, and creates and locks the file. */
#include "run/capture_file.h"

#include "base/file.h"
#include "base/log.h"
#include "run/job.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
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

static char *user_name(void)
{
	const struct passwd *user = getpwuid(geteuid());

	return user ? xstrdup(user->pw_name) : xprintf("%u", geteuid());
}

/* Read once, so that a capture and its reports have the same. */
static char *time_stamp(void)
{
	static time_t first;
	struct tm local;
	char stamp[32];

	first = first ? first : time(NULL);
	strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime_r(&first, &local));
	return xstrdup(stamp);
}

static char *expansion(char letter)
{
	switch (letter) {
	case 'p':
		return xprintf("%d", getpid());
	case 'h':
		return host_name();
	case 'r':
		return xprintf("%d", MAX(job_find().rank, 0));
	case 't':
		return time_stamp();
	case 'u':
		return user_name();
	case '%':
		return xstrdup("%");
	default:
		return NULL;
	}
}

char *name_expand(const char *pattern)
{
	byte_vec name = {0};

	for (const char *at = pattern; *at; at++) {
		char *field = *at == '%' ? expansion(at[1]) : NULL;

		bytes_add(&name, field ? field : at, field ? strlen(field) : 1);
		at += field != NULL;
		free(field);
	}
	bytes_add(&name, "", 1);
	return (char *)name.at;
}

static int check_fields(const char *pattern)
{
	for (const char *at = pattern; (at = strchr(at, '%')); at += 2) {
		if (!at[1] || !strchr("phrtu%", at[1]))
			return log_error(
				"%s: a capture's name may hold %%p, %%h, %%r, %%t, %%u and %%%%",
				pattern);
	}
	return 0;
}

char *capture_name(const char *pattern, const char *program)
{
	if (pattern)
		return check_fields(pattern) < 0 ? NULL : name_expand(pattern);

	const char *base = path_base(program);
	char *suffix = name_expand(job_find().rank < 0 ? "%t-%p" : "%t-%p.%r");
	char *name = xprintf("%.100s-%s.gpuprof", base + strspn(base, ".-"), suffix);

	free(suffix);
	return name;
}

/* In place of `old`, or of nothing. Another user's file can only make it more private. */
static int create(const char *path, const struct stat *old)
{
	const bool own = old && old->st_uid == geteuid();
	const mode_t shared = own ? 0 : old ? old->st_mode & 0066 : 0066;
	const int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600 | shared);

	if (fd >= 0 && own)
		file_inherit_access(
			fd, &(struct stat){.st_mode = old->st_mode | 0600, .st_gid = old->st_gid});
	return fd;
}

/* What the move replaces is kept until the run has begun. */
static int move_aside(struct capture_file *file)
{
	char *old = xprintf("%s.old", file->path), *older = xprintf("%s.%d", old, getpid());
	struct stat info;

	if (lstat(old, &info) == 0 && !S_ISDIR(info.st_mode) && rename(old, older) == 0)
		file->older_path = older;
	else
		free(older);
	file->old_path = old;
	file->moved = rename(file->path, old) == 0;
	return file->moved
		       ? 0
		       : log_error("cannot move %s to %s: %s", file->path, old, strerror(errno));
}

int capture_file_create(struct capture_file *file, const char *path)
{
	struct stat old, info;
	const bool replaces = stat(path, &old) == 0;

	*file = (struct capture_file){.path = xstrdup(path), .fd = -1};
	if (replaces && !S_ISREG(old.st_mode))
		return log_error("cannot write the capture to %s: it is not a regular file", path);
	if (file_is_locked(path))
		return log_error("another gpuprof is writing %s; put %%p or %%r in the name", path);
	if (lstat(path, &info) == 0 && move_aside(file) < 0)
		return -1;
	file->fd = create(path, replaces ? &old : NULL);
	if (file->fd < 0)
		return log_error("cannot create %s: %s", path, strerror(errno));
	/* Tells a reader that the capture is still being written. */
	flock(file->fd, LOCK_EX | LOCK_NB);
	return 0;
}

/* Returns 0 or an errno. */
static int copy_to(const char *path, int fd, const struct stat *like)
{
	const int copy = create(path, like);
	ssize_t copied = 0;

	if (copy < 0)
		return errno;
	for (off_t offset = 0; (copied = sendfile(copy, fd, &offset, INT_MAX)) > 0;)
		;

	int error = copied < 0 ? errno : 0;

	if (close(copy) != 0 && !error)
		error = errno;
	if (error)
		unlink(path);
	return error;
}

int capture_file_restore(struct capture_file *file, const char *refuge)
{
	struct stat own, found;

	if (fstat(file->fd, &own) != 0 ||
	    (stat(file->path, &found) == 0 && found.st_ino == own.st_ino &&
	     found.st_dev == own.st_dev))
		return 0;

	const int error = copy_to(file->path, file->fd, &own);

	if (!error)
		return 0;
	/* Its new folder may be everybody's. */
	own.st_mode &= S_IRWXU;

	const int second_error = copy_to(refuge, file->fd, &own);

	if (second_error)
		return log_error("the capture is lost: %s was removed during the run, and can be "
				 "written neither there (%s) nor to %s (%s)",
				 file->path, strerror(error), refuge, strerror(second_error));
	log_warning("%s was removed during the run, and cannot be written again (%s); the capture "
		    "is in %s",
		    file->path, strerror(error), refuge);
	free(file->path);
	file->path = xstrdup(refuge);
	return 0;
}

void capture_file_commit(const struct capture_file *file)
{
	if (file->older_path)
		unlink(file->older_path);
}

void capture_file_undo(const struct capture_file *file)
{
	if (file->fd >= 0)
		unlink(file->path);
	/* Another gpuprof may have taken either name meanwhile. */
	if (file->moved && access(file->path, F_OK) != 0)
		rename(file->old_path, file->path);
	if (file->older_path && access(file->old_path, F_OK) != 0)
		rename(file->older_path, file->old_path);
}

void capture_file_close(struct capture_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	free(file->path);
	free(file->old_path);
	free(file->older_path);
}
