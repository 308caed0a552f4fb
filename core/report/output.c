/* Opens a sink's files under temporary names, and renames them when whole. */
#include "report/output.h"

#include "base/file.h"
#include "base/log.h"
#include "host/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUFFER_SIZE 65536
#define MAX_FILES 8 /* of one sink */
#define MAX_LINKS 40 /* that the kernel follows */

/* The length of the sink's longest extension that `path` ends in, or 0. */
static size_t extension_length(const struct plugin *plugin, const char *path)
{
	const size_t whole = strlen(path);
	size_t longest = 0;

	for (const char *const *each = plugin->sink.extensions; each && *each; each++) {
		const size_t length = strlen(*each);

		if (length <= whole && strcasecmp(path + whole - length, *each) == 0)
			longest = MAX(longest, length);
	}
	return longest;
}

static int choose_by_extension(struct output *output, const plugin_vec *plugins)
{
	VEC(const char *) known = {0};
	size_t longest = 0;

	vec_each (item, plugins) {
		struct plugin *plugin = *item;

		if (plugin->load_problem || !plugin->sink.extensions)
			continue;

		const size_t length = extension_length(plugin, output->path);

		if (length > longest || (length && length == longest &&
					 output->sink->sink.flags & GPUPROF_SINK_YIELDS)) {
			longest = length;
			output->sink = plugin;
		}
		for (const char *const *each = plugin->sink.extensions; *each; each++)
			*vec_add(&known) = *each;
	}
	*vec_add(&known) = NULL;

	char *choices = text_join(known.at, ", ");

	if (!longest)
		log_error("-f: no format goes by the extension of %s; use -f FORMAT=PATH, or one "
			  "of %s",
			  output->path, choices);
	free(choices);
	vec_free(&known);
	return longest ? 0 : -1;
}

int output_choose(struct output *output, const plugin_vec *plugins, const char *format)
{
	const char *end = format + strcspn(format, "=./");

	*output = (struct output){.path = format};
	if (*end == '.' || *end == '/')
		return choose_by_extension(output, plugins);

	char *name = xstrndup(format, (size_t)(end - format));

	output->sink = registry_require(plugins, KIND_SINK, name, "-f");
	output->path = *end && end[1] ? end + 1 : "-";
	free(name);
	return output->sink ? 0 : -1;
}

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

/* Is it another user's, in a sticky folder that is not theirs? They could aim it at our files. */
static bool is_planted(const struct stat *link, const char *folder)
{
	struct stat info;

	return link->st_uid != geteuid() && stat(folder, &info) == 0 && info.st_mode & S_ISVTX &&
	       info.st_uid != link->st_uid;
}

/* realpath() follows links by itself, so the kernel's fs.protected_symlinks is no help. */
static bool leads_through_planted_link(const char *path)
{
	char *step = xstrdup(path), next[PATH_MAX];
	bool planted = false;
	struct stat link;

	for (int hops = 0; hops < MAX_LINKS && !planted; hops++) {
		const ssize_t length = readlink(step, next, sizeof(next) - 1);

		if (length < 0 || lstat(step, &link) != 0)
			break;

		char *folder = path_folder(step);

		planted = is_planted(&link, folder);
		next[length] = '\0';
		free(step);
		step = path_absolute(folder, next);
		free(folder);
	}
	free(step);
	return planted;
}

static bool is_folder(const struct output *output)
{
	return output->sink->sink.flags & GPUPROF_SINK_FOLDER;
}

static int find_target(struct output *output)
{
	struct stat info;

	if (is_standard(output))
		return 0;
	if (leads_through_planted_link(output->path))
		return cannot_write(output,
				    "it leads through another user's link in a sticky folder");

	const bool exists = stat(output->path, &info) == 0;

	if (exists && is_folder(output))
		return cannot_write(output, "it exists, and a folder of results replaces nothing; "
					    "remove it, or choose another name");
	if (exists && S_ISDIR(info.st_mode))
		return cannot_write(output, strerror(EISDIR));
	if (exists && access(output->path, W_OK) != 0)
		return cannot_write(output, strerror(errno));
	if (exists && (!S_ISREG(info.st_mode) || names_a_descriptor(output->path)))
		return 0;

	const bool slash = is_folder(output) && text_ends_with(output->path, "/");
	char *name = xstrndup(output->path, strlen(output->path) - slash);

	output->target = resolve(name);
	free(name);
	if (!output->target)
		return cannot_write(output, strerror(errno));

	char *folder = path_folder(output->target);
	const int error = access(folder, W_OK) == 0 ? 0 : errno;

	free(folder);
	return error ? cannot_write(output, strerror(error)) : 0;
}

static int refuse(const struct output *output, const char *what)
{
	const char *const *extensions = output->sink->sink.extensions;
	const char *name = output->sink->name;

	return log_error("the %s format is not written to %s; name a file: -f %s=run%s", name, what,
			 name, extensions && *extensions ? *extensions : "");
}

static bool shuns_terminal(const struct output *output, int fd)
{
	return output->sink->sink.flags & GPUPROF_SINK_NO_TERMINAL && isatty(fd);
}

static int add_sibling(struct output *output, const char *extension)
{
	const size_t stem = strlen(output->path) - extension_length(output->sink, output->path);
	struct output *sibling = vec_add(&output->siblings);

	*sibling = (struct output){.sink = output->sink,
				   .path = xprintf("%.*s%s", (int)stem, output->path, extension)};
	if (output->siblings.count >= MAX_FILES)
		return cannot_write(sibling, "the format has too many files");
	if (find_target(sibling) < 0)
		return -1;
	if (sibling->target && strcmp(sibling->target, output->target) == 0)
		return cannot_write(sibling, "it is the report's main file too");
	return 0;
}

int output_check_options(const struct output *output)
{
	struct plugin *plugin = output->sink;

	plugin_forget_failure(plugin);

	const int status = plugin->sink.check ? plugin->sink.check(&plugin->host) : 0;

	return status ? cannot_write(output, plugin_failure(plugin, status)) : 0;
}

int output_check(struct output *output)
{
	const struct gpuprof_sink *sink = &output->sink->sink;
	int status = find_target(output);

	if (!status && !output->target &&
	    (sink->siblings || sink->flags & (GPUPROF_SINK_NO_STREAM | GPUPROF_SINK_FOLDER)))
		return refuse(output, "a stream");
	/* Whichever stream it gets: say so now, and not after a long run. */
	if (is_standard(output) && shuns_terminal(output, STDOUT_FILENO) && isatty(STDERR_FILENO))
		return refuse(output, "a terminal");
	for (const char *const *each = sink->siblings; !status && each && *each; each++)
		status = add_sibling(output, *each);
	return status;
}

bool output_collides(const struct output *output, const char *path)
{
	char *real = output->target ? resolve(path) : NULL;
	bool same = real && strcmp(real, output->target) == 0;

	vec_each (sibling, &output->siblings)
		same |= real && sibling->target && strcmp(real, sibling->target) == 0;
	free(real);
	return same;
}

static const char *_Atomic unfinished[MAX_FILES];
static size_t unfinished_count;

static void remove_unfinished(void)
{
	for (size_t i = 0; i < MAX_FILES && unfinished[i]; i++)
		unlink(unfinished[i]);
}

static void remove_and_die(int number)
{
	remove_unfinished();
	raise(number);
}

/* By a signal, a sink's crash, or the exit that running out of memory brings. */
static void remove_on_death(const char *path)
{
	static const int fatal[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGABRT, SIGSEGV, SIGBUS};
	static bool registered;
	const struct sigaction action = {.sa_handler = remove_and_die,
					 .sa_flags = (int)SA_RESETHAND};
	struct sigaction before;

	if (!registered)
		registered = !atexit(remove_unfinished) && !at_quick_exit(remove_unfinished);
	unfinished[unfinished_count++] = path;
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

	remove_on_death(output->temporary);
	if (fd >= 0 && lstat(output->target, &info) == 0 && S_ISREG(info.st_mode))
		file_inherit_access(fd, &info);
	else if (fd >= 0)
		fchmod(fd, 0666 & ~mask);
	return fd;
}

/* A signal handler cannot remove a folder, so its name says what it is. */
static int open_temporary_folder(struct output *output)
{
	const mode_t mask = umask(0);

	umask(mask);
	output->temporary = xprintf("%s.partial-XXXXXX", output->target);
	if (!mkdtemp(output->temporary) || chmod(output->temporary, 0777 & ~mask) != 0)
		return -1;
	return open("/dev/null", O_WRONLY | O_CLOEXEC);
}

static int open_stream(struct output *output)
{
	/* The link may have come during the run. */
	if (!output->stream && leads_through_planted_link(output->path)) {
		errno = EACCES;
		return -1;
	}

	const int fd = output->stream ? output->stream
				      : open(output->path, O_WRONLY | O_APPEND | O_CLOEXEC);

	output->stream = MAX(fd, 0);
	return fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

/* Returns 0 or -errno. */
static int open_file(struct output *output, int standard_fd)
{
	int fd = -1;

	free(output->temporary);
	output->temporary = NULL;
	if (is_standard(output))
		fd = fcntl(standard_fd, F_DUPFD_CLOEXEC, 0);
	else if (output->target)
		fd = is_folder(output) ? open_temporary_folder(output) : open_temporary(output);
	else
		fd = open_stream(output);
	output->file = fd < 0 ? NULL : fdopen(fd, "w");
	if (!output->file) {
		const int error = errno == EINVAL ? EBADF : errno;

		if (fd >= 0)
			close(fd);
		return -error;
	}
	output->buffer = xrealloc(output->buffer, BUFFER_SIZE, 1);
	setvbuf(output->file, output->buffer, _IOFBF, BUFFER_SIZE);
	return 0;
}

int output_open(struct output *output, int standard_fd)
{
	int status = open_file(output, standard_fd);

	output->sibling_files.count = 0;
	if (!status && shuns_terminal(output, fileno(output->file))) {
		output_close(output, 0);
		return refuse(output, "a terminal");
	}
	vec_each (sibling, &output->siblings) {
		status = status ? status : open_file(sibling, standard_fd);
		*vec_add(&output->sibling_files) = sibling->file;
	}
	return status ? output_close(output, status) : 0;
}

void output_lend(const struct output *output, struct gpuprof_report *report)
{
	report->out = output->file;
	report->path = output->temporary;
	report->siblings = output->sibling_files.at;
}

/* These two take the status so far, and return it or a new failure. */
static int close_file(struct output *output, int status)
{
	if (!output->file)
		return status;

	const int earlier = ferror(output->file) ? (errno ? errno : EIO) : 0;
	/* A reader that has left, as head does, has all that it wants. */
	const bool abandoned =
		(earlier || status == -EPIPE) && file_reader_is_gone(fileno(output->file));
	const int error = fclose(output->file) != 0 ? errno : earlier;

	output->file = NULL;
	if (abandoned)
		return 0;
	return error && error != EPIPE ? -error : status;
}

static int give_name(const struct output *output, int status)
{
	if (!status && output->temporary && rename(output->temporary, output->target) != 0)
		status = -errno;
	if (status && output->temporary && is_folder(output))
		file_remove_tree(output->temporary);
	else if (status && output->temporary)
		unlink(output->temporary);
	return status;
}

int output_close(struct output *output, int status)
{
	status = close_file(output, status);
	vec_each (sibling, &output->siblings)
		status = close_file(sibling, status);
	vec_each (sibling, &output->siblings)
		status = give_name(sibling, status);
	status = give_name(output, status);
	while (unfinished_count)
		unfinished[--unfinished_count] = NULL;
	return status ? cannot_write(output, plugin_failure(output->sink, status)) : 0;
}

static void release(struct output *output)
{
	if (output->stream)
		close(output->stream);
	free(output->target);
	free(output->temporary);
	free(output->buffer);
}

void output_free(struct output *output)
{
	vec_each (sibling, &output->siblings) {
		release(sibling);
		free((char *)sibling->path);
	}
	release(output);
	vec_free(&output->siblings);
	vec_free(&output->sibling_files);
}
