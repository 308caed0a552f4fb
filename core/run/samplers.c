/* Starts, watches and stops the samplers' processes. */
#include "run/samplers.h"

#include "base/log.h"
#include "guest/clock.h"
#include "run/environment.h"
#include "run/pause.h"

#include <errno.h>
#include <fcntl.h>
#include <gpuprof/recorder.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define START_LIMIT_NS (10 * NS_PER_S)
#define STOP_LIMIT_NS (2 * NS_PER_S)
#define LOOK_PERIOD_NS (NS_PER_MS / 10)
#define LONGEST_REST_NS (NS_PER_S / 4)
#define CHILD_CHANNEL 3

/* True if the other end has written or gone before the deadline. */
static bool await(int channel, int64_t deadline_ns)
{
	struct pollfd watched = {.fd = channel, .events = POLLIN};
	int ready = 0;

	do {
		const int64_t left_ns = deadline_ns - clock_ns();
		const struct timespec timeout = clock_timespec(MAX(left_ns, 0));

		ready = ppoll(&watched, 1, &timeout, NULL);
	} while (ready < 0 && errno == EINTR);
	return ready != 0;
}

/* A sampler sends a NUL when it has set up, or else the reason why it cannot. */
static _Atomic bool announced;

/* The channel ends when gpuprof shuts it or dies, so a sampler never outlives the run. */
static bool sampler_wait(const struct gpuprof_sampling *sampling, int64_t ns)
{
	if (!announced) {
		announced = true;
		send(CHILD_CHANNEL, "", 1, MSG_NOSIGNAL);
	}
	return !await(CHILD_CHANNEL, clock_ns() + MIN(ns, INT64_MAX / 2));
}

static struct session *session;

static bool sampler_paused(const struct gpuprof_sampling *sampling)
{
	return pause_lets_samplers_rest(session);
}

static bool sampler_rest(const struct gpuprof_sampling *sampling)
{
	const uint32_t heard = session->sampler_bell;

	if (!sampler_wait(sampling, 0))
		return false;
	pause_sleep(session, heard, LONGEST_REST_NS);
	return sampler_wait(sampling, 0);
}

/* With gpuprof gone, nobody else would end a sampler that hangs. */
static void on_orphaned(int number)
{
	signal(SIGALRM, SIG_DFL);
	alarm(STOP_LIMIT_NS / NS_PER_S);
}

static const struct gpuprof_recorder *whole_recorder;

static void write_unless_paused(const struct gpuprof_entry *entry)
{
	/* The first lets the recorder count the paused time. It is also false for hidden calls. */
	if (whole_recorder->recording() || !pause_is_on(session) ||
	    entry->start_ns + entry->duration_ns <= session->switched_ns)
		whole_recorder->write(entry);
}

/* --paused is for the program's own marks to undo, so only a switch stops samples. */
static const struct gpuprof_recorder *attach(void)
{
	static struct gpuprof_recorder pausing;

	whole_recorder = gpuprof_recorder_attach();
	if (!whole_recorder)
		_exit(1);
	whole_recorder->set_paused(false);
	pausing = *whole_recorder;
	pausing.write = write_unless_paused;
	return &pausing;
}

static _Noreturn void be_the_sampler(const struct sampler *sampler, int channel,
				     const string_vec *environment, pid_t program)
{
	static const int meant_for_the_program[] = {SIGINT, SIGQUIT, SIGTERM, SIGTSTP,
						    SIGHUP, SIGUSR1, SIGUSR2};

	for (size_t i = 0; i < LENGTH(meant_for_the_program); i++)
		signal(meant_for_the_program[i], SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	pause_forget();
	signal(SIGPWR, on_orphaned);
	prctl(PR_SET_PDEATHSIG, SIGPWR);
	/* Standard output is the program's, or the report's. */
	dup2(STDERR_FILENO, STDOUT_FILENO);
	dup3(channel, CHILD_CHANNEL, O_CLOEXEC);
	closefrom(CHILD_CHANNEL + 1);
	environment_apply(environment);
	setenv(SAMPLER_VARIABLE, "1", true);

	const struct gpuprof_sampling sampling = {sizeof(sampling), program,	    attach(),
						  sampler_wait,	    sampler_paused, sampler_rest};
	struct plugin *plugin = sampler->plugin;

	plugin_forget_failure(plugin);

	const int status = sampler->public->sample(&plugin->host, &sampling);
	const char *cause = plugin_failure(plugin, status);

	if (status && !announced)
		send(CHILD_CHANNEL, cause, strlen(cause), MSG_NOSIGNAL);
	else if (status)
		sampling.recorder->warn("the %s sampler stopped: %s", sampler->name, cause);
	exit(0);
}

static void start(struct samplers *samplers, struct sampler sampler, const string_vec *environment,
		  pid_t program)
{
	int ends[2] = {-1, -1};
	const pid_t pid =
		socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;

	if (pid == 0)
		be_the_sampler(&sampler, ends[1], environment, program);
	if (pid < 0) {
		strings_add(&samplers->warnings, xprintf("the %s sampler could not be started: %s",
							 sampler.name, strerror(errno)));
		free(sampler.name);
		close(ends[0]);
	} else {
		sampler.pid = pid;
		sampler.channel = ends[0];
		*vec_add(&samplers->all) = sampler;
	}
	close(ends[1]);
}

static void await_set_up(struct samplers *samplers, struct sampler *sampler, int64_t deadline_ns)
{
	char cause[1024] = "";

	if (!await(sampler->channel, deadline_ns))
		strings_add(&samplers->warnings,
			    xprintf("the %s sampler was not ready when the program started",
				    sampler->name));
	else if (read(sampler->channel, cause, sizeof(cause) - 1) > 0 && *cause)
		sampler->refusal = xstrdup(cause);
}

static int judge_refusal(struct samplers *samplers, const struct sampler *sampler)
{
	bool fatal =
		sampler->plugin->required && !(sampler->public->flags & GPUPROF_SAMPLER_OPTIONAL);

	vec_each (other, &samplers->all)
		fatal &= other->plugin != sampler->plugin || other->refusal;
	if (fatal)
		return log_error("the backend '%s' cannot run: %s", sampler->plugin->name,
				 sampler->refusal);
	strings_add(&samplers->warnings,
		    xprintf("the %s sampler cannot run: %s", sampler->name, sampler->refusal));
	return 0;
}

int samplers_start(struct samplers *samplers, const plugin_vec *backends,
		   const string_vec *environment, pid_t program)
{
	const int64_t deadline_ns = clock_ns() + START_LIMIT_NS;
	int status = 0;

	session = samplers->session;
	fflush(NULL);
	vec_each (item, backends) {
		struct plugin *plugin = *item;

		vec_each (public, &plugin->samplers) {
			if (public->wanted && !public->wanted(&plugin->host))
				continue;

			char *name = public->name ? xprintf("%s %s", plugin->name, public->name)
						  : xstrdup(plugin->name);

			start(samplers, (struct sampler){plugin, public, name}, environment,
			      program);
		}
	}
	vec_each (sampler, &samplers->all)
		await_set_up(samplers, sampler, deadline_ns);
	vec_each (sampler, &samplers->all)
		status |= sampler->refusal && !status ? judge_refusal(samplers, sampler) : 0;
	return status;
}

void samplers_reaped(struct samplers *samplers, pid_t pid, int wait_status)
{
	vec_each (sampler, &samplers->all) {
		if (sampler->ended || sampler->pid != pid)
			continue;
		sampler->ended = true;
		if (WIFSIGNALED(wait_status))
			strings_add(&samplers->warnings,
				    xprintf("the %s sampler died: %s", sampler->name,
					    strsignal(WTERMSIG(wait_status))));
		else if (WEXITSTATUS(wait_status))
			strings_add(&samplers->warnings,
				    xprintf("the %s sampler exited with status %d", sampler->name,
					    WEXITSTATUS(wait_status)));
	}
}

bool samplers_working(const struct samplers *samplers)
{
	vec_each (sampler, &samplers->all) {
		if (!sampler->ended && !sampler->refusal)
			return true;
	}
	return false;
}

/* The end of its channel only says when to look: it may have closed that, and hang. */
static bool collect(const struct sampler *sampler, int64_t deadline_ns, int *wait_status)
{
	const struct timespec period = clock_timespec(LOOK_PERIOD_NS);
	char byte = 0;

	while (waitpid(sampler->pid, wait_status, WNOHANG) == 0) {
		if (clock_ns() >= deadline_ns)
			return false;
		if (await(sampler->channel, deadline_ns) && read(sampler->channel, &byte, 1) != 1)
			nanosleep(&period, NULL);
	}
	return true;
}

static void stop(struct samplers *samplers, struct sampler *sampler, int64_t deadline_ns)
{
	int wait_status = 0;

	if (collect(sampler, deadline_ns, &wait_status)) {
		samplers_reaped(samplers, sampler->pid, wait_status);
		return;
	}
	kill(sampler->pid, SIGKILL);
	/* One that is stuck in a driver may not die at once, and is then left behind. */
	collect(sampler, deadline_ns + STOP_LIMIT_NS, &wait_status);
	strings_add(&samplers->warnings,
		    xprintf("the %s sampler did not stop, and was killed", sampler->name));
}

void samplers_stop(struct samplers *samplers)
{
	const int64_t deadline_ns = clock_ns() + STOP_LIMIT_NS;

	vec_each (sampler, &samplers->all)
		shutdown(sampler->channel, SHUT_WR);
	if (samplers->all.count)
		session_wake_samplers(samplers->session);
	vec_each (sampler, &samplers->all) {
		if (!sampler->ended)
			stop(samplers, sampler, deadline_ns);
		close(sampler->channel);
	}
}

void samplers_free(struct samplers *samplers)
{
	vec_each (sampler, &samplers->all) {
		free(sampler->name);
		free(sampler->refusal);
	}
	vec_free(&samplers->all);
	strings_free(&samplers->warnings);
}
