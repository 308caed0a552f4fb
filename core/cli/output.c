#include "cli/output.h"

#include "base/file.h"
#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUFFER_SIZE 65536

static bool is_standard(const struct output *output)
{
	return strcmp(output->path, "-") == 0;
}

/* The path with links resolved, though its last part need not exist. NULL, and errno. */
static char *resolve(const char *path)
{
	char *real = realpath(path, NULL);

	if (real)
		return real;

	char *folder = path_folder(path), *real_folder = realpath(folder, NULL);
	const int error = errno;

	real = real_folder ? path_absolute(real_folder, path_base(path)) : NULL;
	free(real_folder);
	free(folder);
	errno = error;
	return real;
}

/* /dev/stdout may lead to a regular file, but one that must not be replaced. */
static bool names_a_descriptor(const char *path)
{
	static const char *const prefixes[] = {"/dev/std", "/dev/fd/", "/proc/"};

	for (size_t i = 0; i < LENGTH(prefixes); i++) {
		if (strncmp(path, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	}
	return false;
}

static int cannot_write(const struct output *output, const char *cause)
{
	if (is_standard(output))
		return log_error("cannot write the %s report: %s", output->sink->name, cause);
	return log_error("cannot write %s: %s", output->path, cause);
}

int output_check(struct output *output)
{
	struct stat info;

	if (is_standard(output))
		return 0;

	const bool exists = stat(output->path, &info) == 0;

	if (exists && S_ISDIR(info.st_mode))
		return cannot_write(output, strerror(EISDIR));
	if (exists && access(output->path, W_OK) != 0)
		return cannot_write(output, strerror(errno));
	if (exists && (!S_ISREG(info.st_mode) || names_a_descriptor(output->path)))
		return 0;
	output->target = resolve(output->path);
	if (!output->target)
		return cannot_write(output, strerror(errno));

	char *folder = path_folder(output->target);
	const int error = access(folder, W_OK) == 0 ? 0 : errno;

	free(folder);
	return error ? cannot_write(output, strerror(error)) : 0;
}

bool output_collides(const struct output *output, const char *path)
{
	char *real = output->target ? resolve(path) : NULL;
	const bool same = real && strcmp(real, output->target) == 0;

	free(real);
	return same;
}

static const char *_Atomic unfinished;

static void remove_and_die(int number)
{
	if (unfinished)
		unlink(unfinished);
	raise(number);
}

static void remove_on_signal(const char *path)
{
	static const int fatal[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
	const struct sigaction action = {.sa_handler = remove_and_die,
					 .sa_flags = (int)SA_RESETHAND};
	struct sigaction before;

	unfinished = path;
	for (size_t i = 0; i < LENGTH(fatal); i++) {
		if (sigaction(fatal[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
			sigaction(fatal[i], &action, NULL);
	}
}

static int open_temporary(struct output *output)
{
	const mode_t mask = umask(0);
	char *folder = path_folder(output->target);
	struct stat info;

	umask(mask);
	output->temporary = path_absolute(folder, ".gpuprof-XXXXXX");
	free(folder);

	const int fd = mkostemp(output->temporary, O_CLOEXEC);

	remove_on_signal(output->temporary);
	if (fd >= 0)
		fchmod(fd, stat(output->target, &info) == 0 ? info.st_mode & 0777 : 0666 & ~mask);
	return fd;
}

int output_open(struct output *output, int standard_fd)
{
	int fd = -1;

	if (is_standard(output))
		fd = fcntl(standard_fd, F_DUPFD_CLOEXEC, 0);
	else if (output->target)
		fd = open_temporary(output);
	else
		fd = open(output->path, O_WRONLY | O_APPEND | O_CLOEXEC);
	output->file = fd < 0 ? NULL : fdopen(fd, "w");
	if (!output->file) {
		const int error = errno == EINVAL ? EBADF : errno;

		if (fd >= 0)
			close(fd);
		return output_close(output, -error);
	}
	setvbuf(output->file, NULL, _IOFBF, BUFFER_SIZE);
	return 0;
}

int output_close(struct output *output, int status)
{
	if (output->file) {
		const int earlier = ferror(output->file) ? (errno ? errno : EIO) : 0;
		const int error = fclose(output->file) != 0 ? errno : earlier;

		status = error ? -error : status;
	}
	if (!status && output->temporary && rename(output->temporary, output->target) != 0)
		status = -errno;
	if (status && output->temporary)
		unlink(output->temporary);
	unfinished = NULL;
	free(output->temporary);
	output->temporary = NULL;
	output->file = NULL;
	return status ? cannot_write(output, plugin_failure(output->sink, status)) : 0;
}
