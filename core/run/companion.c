/* Starts a run's companions, and tells them when the run starts and ends. */
#include "run/companion.h"

#include "base/log.h"
#include "run/descriptors.h"
#include "run/recording.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NICENESS 10

/* The first notice is of the start, and the second of the end. */
struct notice {
	int64_t start_ns;
	char capture[PATH_MAX];
};

static bool receive(int channel, struct notice *notice)
{
	return TEMP_FAILURE_RETRY(recv(channel, notice, sizeof(*notice), MSG_WAITALL)) ==
	       sizeof(*notice);
}

void companion_tell_start(const struct companion *companion, const char *capture, int64_t start_ns)
{
	struct notice notice = {.start_ns = start_ns};

	snprintf(notice.capture, sizeof(notice.capture), "%s", capture);
	send(companion->channel, &notice, sizeof(notice), MSG_NOSIGNAL);
}

bool companion_await_start(struct companion *companion)
{
	struct notice notice;

	if (send(companion->channel, "", 1, MSG_NOSIGNAL) != 1 ||
	    !receive(companion->channel, &notice))
		return false;
	companion->start_ns = notice.start_ns;
	memcpy(companion->capture, notice.capture, sizeof(notice.capture));
	return true;
}

bool companion_sleep_until(const struct companion *companion, int64_t deadline_ns)
{
	struct pollfd watched = {.fd = companion->channel, .events = POLLIN};

	do {
		const struct timespec timeout = clock_timespec(MAX(deadline_ns - clock_ns(), 0));

		if (ppoll(&watched, 1, &timeout, NULL) > 0)
			return false;
	} while (clock_ns() < deadline_ns);
	return true;
}

bool companion_await_end(const struct companion *companion)
{
	struct notice notice;

	return receive(companion->channel, &notice);
}

/* It may be stuck on a stream that nobody reads. This also removes unfinished reports. */
static void on_orphaned(int number)
{
	quick_exit(EXIT_FAILURE);
}

static _Noreturn void be_the_companion(struct companion *companion,
				       const struct recording_plan *recording)
{
	static const int ignored[] = {SIGINT,  SIGQUIT, SIGTERM, SIGHUP, SIGUSR1,
				      SIGUSR2, SIGPIPE, SIGXFSZ, SIGTTOU};

	for (size_t i = 0; i < LENGTH(ignored); i++)
		signal(ignored[i], SIG_IGN);
	if (recording->pause_signal)
		signal(recording->pause_signal, SIG_IGN);
	signal(SIGPWR, on_orphaned);
	prctl(PR_SET_PDEATHSIG, SIGPWR);
	prctl(PR_SET_NAME, companion->name);
	(void)!nice(NICENESS);
	if (recording->command)
		descriptors_let_go(recording->report_paths);
	log_in_background();
	_exit(companion->work(companion) ? EXIT_FAILURE : 0);
}

int companion_finish(struct companion *companion, bool ran)
{
	int wait_status = 0;

	if (ran)
		companion_tell_start(companion, "", 0);
	shutdown(companion->channel, SHUT_WR);
	TEMP_FAILURE_RETRY(waitpid(companion->pid, &wait_status, (int)__WCLONE));
	close(companion->channel);
	if (WIFSIGNALED(wait_status))
		return log_error("the process that %s died: %s", companion->job,
				 strsignal(WTERMSIG(wait_status)));
	return WEXITSTATUS(wait_status) ? -1 : 0;
}

int companion_start(struct companion *companion, struct recording_plan *recording)
{
	int ends[2];
	char ready = 0;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return log_error("cannot start a process: %s", strerror(errno));
	fflush(NULL);
	/* A child without an exit signal is hidden from the wait for the program's descendants. */
	companion->pid = (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);

	const int error = errno;

	companion->channel = ends[companion->pid == 0];
	close(ends[companion->pid != 0]);
	if (companion->pid == 0)
		be_the_companion(companion, recording);
	if (companion->pid < 0) {
		close(companion->channel);
		return log_error("cannot start a process: %s", strerror(error));
	}
	if (TEMP_FAILURE_RETRY(read(companion->channel, &ready, 1)) != 1) {
		companion_finish(companion, false);
		return -1;
	}
	companion->next = recording->companions;
	recording->companions = companion;
	return 0;
}
