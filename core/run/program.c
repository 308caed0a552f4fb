/* Starts the profiled program, forwards signals to it, and waits for it. */
#include "run/program.h"

#include "base/file.h"
#include "run/environment.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* suspend() needs SIGTSTP to be the first. */
static const int handled[] = {SIGTSTP, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGINT, SIGQUIT, SIGCHLD};

static struct {
	struct sigaction before[LENGTH(handled)];
	struct session *session;
	_Atomic pid_t pid;
	_Atomic int64_t end_ns;
	_Atomic bool suspending; /* Ctrl-Z has come, and the program has yet to stop */
} watch;

static int check_executable(const char *path)
{
	struct stat info;

	if (stat(path, &info) != 0)
		return errno;
	return S_ISREG(info.st_mode) && access(path, X_OK) == 0 ? 0 : EACCES;
}

char *program_find(const char *name)
{
	const char *search = getenv("PATH");
	int error = ENOENT;

	if (strchr(name, '/')) {
		errno = error = check_executable(name);
		return error ? NULL : xstrdup(name);
	}
	for (const char *at = search ? search : "/bin:/usr/bin"; at && *name;) {
		const int length = (int)strcspn(at, ":");
		char *path = xprintf("%.*s%s%s", length, at, length ? "/" : "", name);
		const int found = check_executable(path);

		if (!found)
			return path;
		if (found == EACCES && access(path, F_OK) == 0)
			error = EACCES;
		free(path);
		at = at[length] ? at + length + 1 : NULL;
	}
	errno = error;
	return NULL;
}

static const char *inspect(int fd)
{
	struct stat info;
	ElfW(Ehdr) header;
	ElfW(Phdr) segment;

	if (fstat(fd, &info) == 0 && ((info.st_mode & S_ISUID && info.st_uid != getuid()) ||
				      (info.st_mode & S_ISGID && info.st_gid != getgid())))
		return "is set-user-ID or set-group-ID";
	if (file_read_at(fd, &header, sizeof(header), 0) < 0 ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return NULL;
	if (header.e_ehsize != sizeof(header))
		return "has another word size than gpuprof";
	for (size_t i = 0; i < header.e_phnum; i++) {
		if (file_read_at(fd, &segment, sizeof(segment),
				 header.e_phoff + i * sizeof(segment)) < 0 ||
		    segment.p_type == PT_INTERP)
			return NULL;
	}
	return "is linked statically";
}

const char *program_preload_obstacle(const char *path)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return NULL;

	const char *obstacle = inspect(fd);

	close(fd);
	return obstacle;
}

/* The terminal sends INT and QUIT to the program itself, and HUP too unless we lead its session. */
static bool is_for_the_program(int number, const siginfo_t *info)
{
	if (number == SIGINT || number == SIGQUIT)
		return false;
	if (info->si_code == SI_KERNEL)
		return getsid(0) == getpid();
	/* What it sends to its parent, or to its whole group, must not come back to it. */
	return info->si_pid != watch.pid;
}

/* Only then is there a shell that will see us stop, and continue us. */
static bool leads_foreground_job(void)
{
	if (getpgrp() != getpid() || getsid(0) == getpid())
		return false;

	const int terminal = open("/dev/tty", O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
	const bool foreground = terminal >= 0 && tcgetpgrp(terminal) == getpgrp();

	if (terminal >= 0)
		close(terminal);
	return foreground;
}

/* Does what the signal would have done if we had no handler for it. */
static void suspend(void)
{
	struct sigaction ours;
	sigset_t only, before;

	sigemptyset(&only);
	sigaddset(&only, SIGTSTP);
	sigaction(SIGTSTP, &watch.before[0], &ours);
	sigprocmask(SIG_UNBLOCK, &only, &before);
	raise(SIGTSTP);
	sigprocmask(SIG_SETMASK, &before, NULL);
	sigaction(SIGTSTP, &ours, NULL);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	const int saved = errno;
	const pid_t pid = watch.pid;

	if (number == SIGCHLD) {
		/* The main loop may be busy packing, and would read the clock late. */
		if (info->si_pid == pid && info->si_code != CLD_STOPPED &&
		    info->si_code != CLD_CONTINUED)
			watch.end_ns = clock_ns();
		watch.session->bell++;
	} else if (number == SIGTSTP) {
		/* The shell must not prompt while the program still uses the terminal. */
		if (pid && info->si_code == SI_KERNEL && leads_foreground_job())
			watch.suspending = true;
		else
			suspend();
	} else if (pid && is_for_the_program(number, info)) {
		kill(pid, number);
	}
	errno = saved;
}

static _Noreturn void be_the_child(int channel, char *const *command, const string_vec *environment)
{
	char go = 0;

	if (TEMP_FAILURE_RETRY(read(channel, &go, 1)) != 1)
		_exit(125);
	environment_apply(environment);
	execvp(command[0], command);

	const int error = errno;

	(void)!write(channel, &error, sizeof(error));
	_exit(127);
}

int program_hold(struct program *program, char *const *command, const string_vec *environment,
		 struct session *session)
{
	const struct sigaction action = {.sa_sigaction = on_signal,
					 .sa_flags = SA_SIGINFO | SA_RESTART};
	sigset_t ours, before;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return -errno;
	sigemptyset(&ours);
	for (size_t i = 0; i < LENGTH(handled); i++)
		sigaddset(&ours, handled[i]);
	/* Orphans come to us, so that we can tell whether any outlives the program. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	sigprocmask(SIG_BLOCK, &ours, &before);
	*program = (struct program){.pid = fork(), .channel = ends[0]};

	const int error = errno;

	if (program->pid == 0) {
		close(ends[0]);
		sigprocmask(SIG_SETMASK, &before, NULL);
		be_the_child(ends[1], command, environment);
	}
	close(ends[1]);
	watch.session = session;
	watch.pid = MAX(program->pid, 0);
	for (size_t i = 0; i < LENGTH(handled); i++)
		sigaction(handled[i], &action, &watch.before[i]);
	sigprocmask(SIG_UNBLOCK, &ours, NULL);
	return program->pid < 0 ? -error : 0;
}

int program_release(struct program *program)
{
	int error = 0;

	if (send(program->channel, "", 1, MSG_NOSIGNAL) == 1)
		(void)!TEMP_FAILURE_RETRY(read(program->channel, &error, sizeof(error)));
	close(program->channel);
	return error;
}

/*
 * The shell waits for us, and would not take the terminal back from a program that stops itself.
 * Whoever sends SIGSTOP, as a throttle or a watchdog does, will continue the program alone.
 */
static void stop_with(const struct program *program)
{
	siginfo_t info = {0};

	if (waitid(P_PID, (id_t)program->pid, &info, WSTOPPED | WNOHANG) != 0 || !info.si_pid)
		return;
	if (atomic_exchange(&watch.suspending, false) ||
	    (info.si_status != SIGSTOP && leads_foreground_job()))
		suspend();
}

pid_t program_reap(struct program *program, int *wait_status)
{
	if (program->pid > 0 && !program->ended)
		stop_with(program);

	siginfo_t info = {0};

	/* Only this tells the user, and only waitpid the status in its usual form. */
	if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != 0)
		return -1;

	const pid_t pid = info.si_pid ? waitpid(info.si_pid, wait_status, WNOHANG) : 0;

	if (pid > 0 && pid == program->pid) {
		watch.pid = 0;
		program->ended = true;
		program->uid = info.si_uid;
		program->wait_status = *wait_status;
		program->end_ns = watch.end_ns ? watch.end_ns : clock_ns();
	}
	return pid;
}

void program_forget(int kept)
{
	for (size_t i = 0; watch.session && i < LENGTH(handled); i++) {
		if (handled[i] != kept)
			sigaction(handled[i], &watch.before[i], NULL);
	}
	watch.session = NULL;
}
