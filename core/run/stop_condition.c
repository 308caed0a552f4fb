/* Watches the process, the deadline and the signals that end `record`. */
#include "run/stop_condition.h"

#include "base/log.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOOK_PERIOD_NS (20 * NS_PER_MS)

static const int endings[] = {SIGINT, SIGTERM, SIGHUP};

static struct {
	struct sigaction before[LENGTH(endings)];
	bool begun;
	struct session *_Atomic session;
	_Atomic bool interrupted;
} watch;

static void on_signal(int number)
{
	watch.interrupted = true;
	if (watch.session)
		watch.session->bell++;
}

static bool exists(pid_t pid)
{
	return kill(pid, 0) == 0 || errno != ESRCH;
}

static void read_command(pid_t pid, string_vec *command)
{
	char *path = xprintf("/proc/%d/cmdline", pid), *word = NULL;
	FILE *file = fopen(path, "re");

	for (size_t room = 0; file && getdelim(&word, &room, '\0', file) > 0;)
		strings_add(command, xstrdup(word));
	if (!command->count) {
		strings_add(command, xstrdup("gpuprof"));
		strings_add(command, xstrdup("record"));
	}
	if (file)
		fclose(file);
	free(word);
	free(path);
}

int stop_condition_begin(struct stop_condition *stop, pid_t pid)
{
	const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};

	if (pid && !exists(pid))
		return log_error("-p: there is no process %d", pid);
	/* Unlike its number, this tells of a process that has ended and is not yet collected. */
	*stop = (struct stop_condition){
		pid, pid ? (int)syscall(SYS_pidfd_open, pid, 0) : -1, INT64_MAX, {0}};
	read_command(pid, &stop->command);
	watch.begun = true;
	for (size_t i = 0; i < LENGTH(endings); i++) {
		sigaction(endings[i], NULL, &watch.before[i]);
		/* nohup keeps its meaning. */
		if (endings[i] != SIGHUP || watch.before[i].sa_handler != SIG_IGN)
			sigaction(endings[i], &action, NULL);
	}
	signal(SIGCHLD, SIG_DFL);
	return 0;
}

void stop_condition_wake(struct session *session)
{
	watch.session = session;
}

static bool process_ended(const struct stop_condition *stop)
{
	if (stop->pidfd >= 0)
		return poll(&(struct pollfd){.fd = stop->pidfd, .events = POLLIN}, 1, 0) > 0;
	return stop->pid && !exists(stop->pid);
}

int64_t stop_condition_left_ns(const struct stop_condition *stop)
{
	const int64_t left_ns = stop->deadline_ns - clock_ns();

	if (watch.interrupted || left_ns <= 0 || process_ended(stop))
		return 0;
	return stop->pid ? MIN(left_ns, LOOK_PERIOD_NS) : left_ns;
}

void stop_condition_end(struct stop_condition *stop, int kept)
{
	if (!watch.begun)
		return;
	for (size_t i = 0; i < LENGTH(endings); i++) {
		if (endings[i] != kept)
			sigaction(endings[i], &watch.before[i], NULL);
	}
	watch.begun = false;
	watch.session = NULL;
	strings_free(&stop->command);
	if (stop->pidfd >= 0)
		close(stop->pidfd);
}
