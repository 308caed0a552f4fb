/*
 * The process that writes the windows of a run. It only reads the capture and the spool, so
 * nothing that it does can hold up the packer. gpuprof tells it when the run starts and ends.
 */
#include "report/every.h"

#include "base/log.h"
#include "report/series.h"
#include "run/descriptors.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NICENESS 10

struct notice {
	int64_t start_ns;
	char capture[PATH_MAX];
};

static int check_cuts(const struct value *every, const struct section *pipeline)
{
	static const char *const keys[] = {"from", "to", "last", "iteration", "rank", "process"};

	for (size_t i = 0; i < LENGTH(keys); i++) {
		const struct value *value = section_value(pipeline, keys[i]);

		if (value->text)
			return log_error("%s cannot cut the windows of %s; use it with gpuprof "
					 "report on the capture",
					 value->origin, every->origin);
	}
	return 0;
}

static int check_limits(const struct value *every, const struct section *core)
{
	const struct value *keep_last = section_value(core, "keep_last");
	const struct value *max_size = section_value(core, "max_size");

	if (every->number < SERIES_LEAST_PERIOD_NS)
		return log_error("%s: a window must last 100ms or more", every->origin);
	if (keep_last->number && keep_last->number / 2 < every->number + WINDOW_DELAY_NS)
		return log_error("%s: %s would drop records before their window of %s is read; "
				 "keep at least two windows and 500ms",
				 keep_last->origin, keep_last->text, every->text);
	if (max_size->number && !keep_last->number)
		return log_error("%s would end the recording, and leave the windows of %s empty; "
				 "set core.keep_last too",
				 max_size->origin, every->origin);
	return 0;
}

int every_plan(struct every *every, const struct report_plan *plan,
	       const struct report_settings *settings)
{
	const struct value *value = section_value(settings->core, "every");

	*every = (struct every){.period_ns = plan->outputs.count ? value->number : 0};
	if (!value->text)
		return 0;
	vec_each (output, &plan->outputs) {
		if (output->sink->sink.flags & GPUPROF_SINK_FOLDER)
			return log_error("%s: the %s format is a folder, which cannot be rewritten",
					 value->origin, output->sink->name);
	}
	return check_limits(value, settings->core) < 0 ? -1 : check_cuts(value, settings->pipeline);
}

static bool receive(int channel, struct notice *notice)
{
	return TEMP_FAILURE_RETRY(recv(channel, notice, sizeof(*notice), MSG_WAITALL)) ==
	       sizeof(*notice);
}

/* The first notice starts the windows, and the second ends them. */
static void notify(void *context, const char *capture, int64_t start_ns)
{
	const struct every *every = context;
	struct notice notice = {.start_ns = start_ns};

	snprintf(notice.capture, sizeof(notice.capture), "%s", capture);
	send(every->channel, &notice, sizeof(notice), MSG_NOSIGNAL);
}

/* False if gpuprof has written, or gone, before the deadline. */
static bool sleep_until(int channel, int64_t deadline_ns)
{
	struct pollfd watched = {.fd = channel, .events = POLLIN};

	do {
		const int64_t left_ns = deadline_ns - clock_ns();
		const struct timespec timeout = clock_timespec(MAX(left_ns, 0));

		if (ppoll(&watched, 1, &timeout, NULL) > 0)
			return false;
	} while (clock_ns() < deadline_ns);
	return true;
}

static int write_window(const struct every *every, struct report_plan *plan,
			struct windows *windows, int64_t until_ns)
{
	struct window window;

	if (windows_next(windows, until_ns, &window) < 0)
		return -1;
	return series_write(plan, &window, true, every->standard_fd);
}

/* If it falls behind, the next window spans several periods. */
static int write_windows(const struct every *every, struct report_plan *plan, bool trimmed)
{
	const int64_t period_ns = MIN(every->period_ns, TIME_LIMIT);
	struct windows windows;
	struct notice notice;
	int status = 0;

	if (!receive(every->channel, &notice))
		return 0;
	windows_start(&windows, notice.capture, trimmed);
	for (int64_t until_ns = notice.start_ns + period_ns;
	     windows.from_ns != INT64_MAX &&
	     sleep_until(every->channel, until_ns + WINDOW_DELAY_NS);
	     until_ns += period_ns) {
		until_ns += (clock_ns() - WINDOW_DELAY_NS - until_ns) / period_ns * period_ns;
		status |= write_window(every, plan, &windows, until_ns);
	}
	if (receive(every->channel, &notice) && windows.from_ns != INT64_MAX)
		status |= write_window(every, plan, &windows, INT64_MAX);
	windows_free(&windows);
	return status;
}

static _Noreturn void be_the_reporter(const struct every *every, struct report_plan *plan,
				      const struct recording_plan *recording)
{
	static const int ignored[] = {SIGINT,  SIGQUIT, SIGTERM, SIGHUP, SIGUSR1,
				      SIGUSR2, SIGPIPE, SIGXFSZ, SIGTTOU};
	const struct gpuprof_series series = {.size = sizeof(series)};

	for (size_t i = 0; i < LENGTH(ignored); i++)
		signal(ignored[i], SIG_IGN);
	if (recording->pause_signal)
		signal(recording->pause_signal, SIG_IGN);
	prctl(PR_SET_NAME, "gpuprof-every");
	(void)!nice(NICENESS);
	if (recording->command)
		descriptors_let_go(recording->report_paths);
	log_in_background();

	int status = series_open(plan, &series);

	if (!status && send(every->channel, "", 1, MSG_NOSIGNAL) == 1)
		status = write_windows(every, plan, recording->limits.keep_last_ns > 0);
	series_close(plan);
	_exit(status ? EXIT_FAILURE : 0);
}

static int finish(struct every *every, bool ran)
{
	int wait_status = 0;

	if (ran)
		notify(every, "", 0);
	shutdown(every->channel, SHUT_WR);
	TEMP_FAILURE_RETRY(waitpid(every->pid, &wait_status, (int)__WCLONE));
	close(every->channel);
	if (WIFSIGNALED(wait_status))
		return log_error("the process that writes the windows died: %s",
				 strsignal(WTERMSIG(wait_status)));
	return WEXITSTATUS(wait_status) ? -1 : 0;
}

/* The process opens the sinks, and then waits for the recording. */
static int start(struct every *every, struct report_plan *plan, struct recording_plan *recording)
{
	int ends[2];
	char ready = 0;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return log_error("cannot start a process: %s", strerror(errno));
	every->standard_fd = recording->command ? STDERR_FILENO : STDOUT_FILENO;
	fflush(NULL);
	/* A child without an exit signal is hidden from the wait for the program's descendants. */
	every->pid = (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);

	const int error = errno;

	every->channel = ends[every->pid == 0];
	close(ends[every->pid != 0]);
	if (every->pid == 0)
		be_the_reporter(every, plan, recording);
	if (every->pid < 0) {
		close(every->channel);
		return log_error("cannot start a process: %s", strerror(error));
	}
	recording->on_start = notify;
	recording->on_start_context = every;
	if (TEMP_FAILURE_RETRY(read(every->channel, &ready, 1)) == 1)
		return 0;
	finish(every, false);
	return -1;
}

struct recording_result every_record(struct every *every, struct report_plan *plan,
				     struct recording_plan *recording)
{
	if (!every->period_ns)
		return recording_run(recording);
	if (start(every, plan, recording) < 0)
		return (struct recording_result){.failure = EXIT_OWN_FAILURE};

	struct recording_result result = recording_run(recording);

	if (finish(every, result.ran) < 0 && result.capture_path) {
		log_note("the capture is in %s", result.capture_path);
		result.failure = EXIT_OWN_FAILURE;
	}
	plan->warned = true;
	return result;
}
