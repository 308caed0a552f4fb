/*
 * Finds running recordings through /proc. A gpuprof that records has its session file mapped, which
 * tells where its spool is, whatever TMPDIR and spool_dir it has. A file there tells the rest.
 */
#include "run/running.h"

#include "base/file.h"
#include "base/log.h"
#include "capture/format/facts.h"
#include "host/text.h"
#include "spool/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define RUN_FILE "run"
#define MAX_FACTS_SIZE (64U << 20)

int running_announce(const char *spool, const byte_vec *facts)
{
	char *path = path_absolute(spool, RUN_FILE), *draft = xprintf("%s.new", path);
	const int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int status = fd < 0 ? -errno : file_write_at(fd, facts->at, facts->count, 0);

	if (fd >= 0)
		close(fd);
	if (!status && rename(draft, path) != 0)
		status = -errno;
	free(draft);
	free(path);
	return status;
}

struct process_status {
	bool alive;
	pid_t parent;
	uid_t user; /* the effective one */
};

static long number_after(const char *text, const char *key, int skipped)
{
	char *at = strstr(text, key);
	long number = -1;

	at = at ? at + strlen(key) : NULL;
	for (int i = 0; at && i <= skipped; i++)
		number = strtol(at, &at, 10);
	return number;
}

static struct process_status status_of(pid_t pid)
{
	char *path = xprintf("/proc/%d/status", pid);
	byte_vec contents = {0};
	const bool found = file_slurp(path, MAX_FACTS_SIZE, &contents) == 0;
	const char *text = (const char *)contents.at;
	const struct process_status status = {found && !strstr(text, "\nState:\tZ"),
					      (pid_t)number_after(text, "\nPPid:", 0),
					      (uid_t)number_after(text, "\nUid:", 1)};

	vec_free(&contents);
	free(path);
	return status;
}

static bool is_gpuprof(pid_t pid)
{
	char *link = xprintf("/proc/%d/exe", pid), path[PATH_MAX] = "";
	const bool is = readlink(link, path, sizeof(path) - 1) > 0 &&
			strstr(path_base(path), "gpuprof") != NULL;

	free(link);
	return is;
}

/* The spool whose session the process has mapped, or NULL. The caller frees it. */
static char *mapped_spool(pid_t pid)
{
	char *path = xprintf("/proc/%d/maps", pid), *line = NULL, *spool = NULL;
	FILE *maps = fopen(path, "re");

	for (size_t room = 0; maps && !spool && getline(&line, &room, maps) > 0;) {
		const char *file = strchr(line, '/');

		if (file && strstr(file, "/" SPOOL_FOLDER_PREFIX) &&
		    (text_ends_with(file, "/" SESSION_FILE "\n") ||
		     text_ends_with(file, "/" SESSION_FILE " (deleted)\n")))
			spool = path_folder(file);
	}
	if (maps)
		fclose(maps);
	free(line);
	free(path);
	return spool;
}

static struct session *map_session(const char *spool)
{
	char *path = path_absolute(spool, SESSION_FILE);
	const int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
	struct session *session = MAP_FAILED;
	struct stat info;

	if (fd >= 0 && fstat(fd, &info) == 0 && info.st_uid == geteuid() &&
	    (size_t)info.st_size >= sizeof(*session))
		session = mmap(NULL, sizeof(*session), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (fd >= 0)
		close(fd);
	free(path);
	return session == MAP_FAILED ? NULL : session;
}

/* Its children map the same session. */
bool running_load(struct running *run, pid_t pid)
{
	/* Root can see the processes of others, and must not open files that they choose. */
	const bool own = is_gpuprof(pid) && status_of(pid).user == geteuid();

	*run = (struct running){.pid = pid, .spool = own ? mapped_spool(pid) : NULL};
	if (!run->spool)
		return false;

	char *path = path_absolute(run->spool, RUN_FILE);

	if (file_slurp(path, MAX_FACTS_SIZE, &run->facts) == 0 &&
	    facts_number(&run->facts, "pid", 0) == pid)
		run->session = map_session(run->spool);
	free(path);
	run->program = (pid_t)facts_number(&run->facts, "program", 0);
	run->capture = xstrdup(facts_text(&run->facts, "capture", ""));
	facts_list(&run->facts, "argument", &run->command);
	if (run->session && run->session->magic == SESSION_MAGIC && !run->session->closed)
		return true;
	running_free(run);
	return false;
}

static int compare_runs(const void *left, const void *right)
{
	return COMPARE(((const struct running *)left)->pid, ((const struct running *)right)->pid);
}

void running_list(running_vec *runs)
{
	DIR *listing = opendir("/proc");
	struct running run;

	for (const struct dirent *entry; listing && (entry = readdir(listing));) {
		const pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0 && running_load(&run, pid))
			*vec_add(runs) = run;
	}
	if (listing)
		closedir(listing);
	vec_sort(runs, compare_runs);
}

void running_list_free(running_vec *runs)
{
	vec_each (run, runs)
		running_free(run);
	vec_free(runs);
}

/* `record -p` watches a process that is not its descendant. */
static bool find_watcher(struct running *run, pid_t pid)
{
	running_vec runs = {0};

	running_list(&runs);
	vec_each (other, &runs) {
		if (other->program == pid && !run->session) {
			*run = *other;
			*other = (struct running){0};
		}
	}
	running_list_free(&runs);
	return run->session != NULL;
}

static int explain_absence(pid_t pid)
{
	char *spool = mapped_spool(pid);
	const bool was_recorded = spool != NULL;

	free(spool);
	if (is_gpuprof(pid))
		return log_error(
			"gpuprof %d is not recording: its run has ended, or has yet to begin", pid);
	if (was_recorded)
		return log_error("the run that recorded process %d has ended", pid);
	return log_error("process %d is not part of a gpuprof run", pid);
}

int running_find(struct running *run, const char *text)
{
	char *end = NULL;
	const long number = strtol(text, &end, 10);

	*run = (struct running){0};
	if (*end || number <= 0 || number > INT32_MAX)
		return log_error("'%s' is not a process id", text);

	const pid_t pid = (pid_t)number;
	const struct process_status status = status_of(pid);

	if (!status.alive)
		return log_error("there is no process %d; if it was a run, that has ended", pid);
	if (status.user != geteuid())
		return log_error("process %d is another user's (uid %u), and only a run's own user "
				 "may reach it",
				 pid, status.user);
	/* Orphans become gpuprof's children, so it stays an ancestor of all that it records. */
	for (pid_t at = pid; at > 0; at = status_of(at).parent) {
		if (running_load(run, at))
			return 0;
	}
	return find_watcher(run, pid) ? 0 : explain_absence(pid);
}

bool running_has_ended(const struct running *run)
{
	return run->session->closed || !status_of(run->pid).alive;
}

void running_free(struct running *run)
{
	if (run->session)
		munmap(run->session, sizeof(*run->session));
	free(run->capture);
	free(run->spool);
	strings_free(&run->command);
	vec_free(&run->facts);
	*run = (struct running){0};
}
