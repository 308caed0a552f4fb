/* `gpuprof i915 perfmon-set`: a register keeps its value while a stream with it is open. */
#include "../oa/kernel.h"
#include "subcommands.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define FOR_EVER (-1)

struct request {
	uint32_t value;
	int64_t duration_ns;
	char **command;
};

static int parse_value(const char *text, uint32_t *value, struct fault *fault)
{
	const char *rest = text;
	uint64_t number = 0;

	if (!take_number(&rest, &number) || *rest || number > UINT32_MAX)
		return USAGE(fault, "perfmon-set takes 32 bits, in decimal or after 0x, not '%s'",
			     text);
	*value = (uint32_t)number;
	return 0;
}

static int parse(struct request *request, int argc, char **argv, struct fault *fault)
{
	int status = 0, values = 0, endings = 0;

	for (int i = 1; i < argc && !status && !request->command; i++) {
		endings++;
		if (strcmp(argv[i], "--") == 0) {
			request->command = &argv[i + 1];
		} else if (strcmp(argv[i], "--test") == 0) {
			request->duration_ns = 0;
		} else if (is_duration_flag(argv[i])) {
			status = take_duration(argv, &i, &request->duration_ns, fault);
		} else {
			status = parse_value(argv[i], &request->value, fault);
			endings--;
			values++;
		}
	}
	if (!status && (values != 1 || endings > 1 || (request->command && !*request->command)))
		return USAGE(fault,
			     "usage: perfmon-set VALUE [--test | --duration TIME | -- PROGRAM...]");
	return status;
}

/* The end of the input is no Enter, so that it can hold in the background. */
static void hold(int signals, int64_t duration_ns)
{
	struct pollfd watched[] = {{signals, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}};
	const int64_t end_ns = clock_ns() + duration_ns;

	for (char key = 0; key != '\n' && !watched[0].revents;) {
		const int64_t left_ns = end_ns - clock_ns();
		const struct timespec left = {left_ns / NS_PER_S, left_ns % NS_PER_S};

		if (duration_ns != FOR_EVER && left_ns <= 0)
			return;
		if (ppoll(watched, LENGTH(watched), duration_ns == FOR_EVER ? NULL : &left, NULL) >
			    0 &&
		    watched[1].revents && read(STDIN_FILENO, &key, 1) != 1)
			watched[1].fd = -1;
	}
}

static int spawn(pid_t *child, char **command, const sigset_t *mask)
{
	posix_spawnattr_t attributes;

	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, mask);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

	const int error = posix_spawnp(child, command[0], NULL, &attributes, command, environ);

	posix_spawnattr_destroy(&attributes);
	return error;
}

/* Returns the command's status, as a shell gives it. */
static int hold_around(int signals, char **command, const sigset_t *mask, struct fault *fault)
{
	struct signalfd_siginfo caught;
	int wait_status = 0;
	pid_t child = 0;

	signal(SIGCHLD, SIG_DFL);

	const int error = spawn(&child, command, mask);

	if (error) {
		fault_describe(fault, "cannot run %s: %s", command[0], strerror(error));
		return error == ENOENT ? 127 : 126;
	}
	while (waitpid(child, &wait_status, WNOHANG) == 0) {
		/* The terminal sends INT and QUIT to the command itself. */
		if (read(signals, &caught, sizeof(caught)) > 0 &&
		    (caught.ssi_signo == SIGTERM || caught.ssi_signo == SIGHUP))
			kill(child, (int)caught.ssi_signo);
	}
	return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

/* Returns a descriptor for them. One that is ignored, as under nohup, stays so. */
static int catch_signals(const struct request *request, sigset_t *before)
{
	static const int endings[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};
	sigset_t caught, blocked;

	sigemptyset(&caught);
	for (size_t i = 0; i < LENGTH(endings); i++) {
		struct sigaction action;

		if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(&caught, endings[i]);
	}
	if (request->command)
		sigaddset(&caught, SIGCHLD);
	/* In the background, a read of the terminal then fails instead of stopping us. */
	blocked = caught;
	sigaddset(&blocked, SIGTTIN);
	sigprocmask(SIG_BLOCK, &blocked, before);
	return signalfd(-1, &caught, SFD_CLOEXEC);
}

static int announce_and_hold(const struct request *request, const struct device *device,
			     struct fault *fault)
{
	sigset_t before;
	const int signals = catch_signals(request, &before);
	int status = 0;

	if (signals < 0)
		return FAULT(fault, errno, "cannot wait for signals: %s", strerror(errno));
	fprintf(stderr, "gpuprof: EU_PERF_CNTL0 of %s is set to %#x%s\n", device->name,
		request->value,
		request->duration_ns && !request->command ? "; Enter releases it" : "");
	if (request->command)
		status = hold_around(signals, request->command, &before, fault);
	else
		hold(signals, request->duration_ns);
	close(signals);
	return status;
}

static int set_and_hold(const struct request *request, const struct node *node, struct fault *fault)
{
	const struct oa_config config = {.counts[OA_FLEX] = 1,
					 .lists[OA_FLEX] = {{EU_PERF_CNTL0, request->value}}};
	const int stream = oa_open(node, &config, OA_NO_TIMER, fault);

	if (stream < 0)
		return stream;

	const int status = announce_and_hold(request, node->device, fault);

	close(stream);
	return status;
}

int command_perfmon_set(const struct gpuprof_host *host, int argc, char **argv, struct fault *fault)
{
	struct request request = {.duration_ns = FOR_EVER};
	struct devices devices;
	struct node node;
	int status = parse(&request, argc, argv, fault);

	if (status)
		return status;
	devices_find(&devices);
	status = devices_choose(&devices, host, fault);
	if (!status)
		status = node_open(&node, devices_first(&devices), fault);
	if (status)
		return status;
	status = oa_check_device(&node, fault);
	if (!status)
		status = set_and_hold(&request, &node, fault);
	node_close(&node);
	return status;
}
