/* Runs one step of check-plugin in a child, and prints its verdict. */
#include "kit/trial.h"

#include "base/file.h"
#include "base/log.h"
#include "host/text.h"
#include "loader/survey.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIME_LIMIT_S 20
#define MOST_SHOWN 2000

/* Shared with the trial's process. */
static struct outcome {
	bool returned;
	uint32_t verdict;
	char text[1024];
} * outcome;

void trial_says(uint32_t verdict, const char *format, ...)
{
	va_list arguments;

	if (*outcome->text && verdict <= outcome->verdict)
		return;
	outcome->verdict = verdict;
	va_start(arguments, format);
	vsnprintf(outcome->text, sizeof(outcome->text), format, arguments);
	va_end(arguments);
}

void trial_judge_return(const struct plugin *plugin, int status)
{
	if (status > 0)
		trial_says(GPUPROF_VERDICT_PROBLEM,
			   "it returned %d; return 0, or what host->fail returned", status);
	else if (!status && plugin->failure)
		trial_says(GPUPROF_VERDICT_PROBLEM, "it called host->fail (%s) and then returned 0",
			   plugin->failure);
}

void trial_judge_leftovers(void)
{
	struct stat tasks;
	siginfo_t child;

	/* A folder has two links, and one for each folder in it. */
	if (stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink > 3)
		trial_says(GPUPROF_VERDICT_PROBLEM, "it left a thread running, and gpuprof forks");
	if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0)
		trial_says(GPUPROF_VERDICT_PROBLEM, "it left a child process behind");
}

char *trial_record(const struct subject *subject, const plugin_vec *backends, char *const *command)
{
	char *path = xprintf("%s/%d.gpuprof", subject->folder, getpid());
	const struct recording_plan plan = {.command = command,
					    .capture_path = path,
					    .recorder = subject->recorder,
					    .plugins = subject->plugins,
					    .backends = backends};
	const struct recording_result result = recording_run(&plan);

	free(result.capture_path);
	if (result.failure) {
		trial_says(GPUPROF_VERDICT_PROBLEM, "%s could not be profiled", command[0]);
		free(path);
		return NULL;
	}
	if (WIFSIGNALED(result.wait_status))
		trial_says(GPUPROF_VERDICT_PROBLEM, "%s died: %s", command[0],
			   strsignal(WTERMSIG(result.wait_status)));
	else if (WEXITSTATUS(result.wait_status))
		trial_says(GPUPROF_VERDICT_PROBLEM, "%s exited with status %d", command[0],
			   WEXITSTATUS(result.wait_status));
	return path;
}

static _Noreturn void be_the_trial(const struct trial *trial, const struct subject *subject,
				   int out, int errors)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	dup2(out, STDOUT_FILENO);
	dup2(errors, STDERR_FILENO);
	if (!trial->runs_program || !subject->program)
		alarm(TIME_LIMIT_S);
	trial->run(subject);
	fflush(NULL);
	outcome->returned = true;
	_exit(0);
}

static void judge_ending(int wait_status)
{
	if (WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGALRM)
		trial_says(GPUPROF_VERDICT_PROBLEM, "it did not return in %d s", TIME_LIMIT_S);
	else if (WIFSIGNALED(wait_status))
		trial_says(GPUPROF_VERDICT_PROBLEM, "it crashed: %s",
			   strsignal(WTERMSIG(wait_status)));
	else if (!outcome->returned)
		trial_says(GPUPROF_VERDICT_PROBLEM, "it called exit, which would end gpuprof");
}

static void quote(int fd)
{
	char text[MOST_SHOWN + 1] = "", *rest = NULL;

	if (pread(fd, text, MOST_SHOWN, 0) <= 0)
		return;
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		printf("%11s| %s\n", "", text_defuse(line));
}

static void run_child(const struct trial *trial, const struct subject *subject, int out, int errors)
{
	int wait_status = 0;

	signal(SIGCHLD, SIG_DFL);
	fflush(NULL);

	const pid_t child = fork();

	if (child == 0)
		be_the_trial(trial, subject, out, errors);
	if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &wait_status, 0)) < 0)
		log_fatal("cannot start a process");
	judge_ending(wait_status);
}

uint32_t trial_hold(const struct trial *trial, const struct subject *subject)
{
	const int out = file_open_scratch(), errors = file_open_scratch();

	outcome = mmap(NULL, sizeof(*outcome), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		       -1, 0);
	if (outcome == MAP_FAILED || out < 0 || errors < 0)
		log_fatal("cannot create a temporary file");
	run_child(trial, subject, out, errors);
	if (lseek(out, 0, SEEK_END) > 0 && !(trial->runs_program && subject->program))
		trial_says(GPUPROF_VERDICT_PROBLEM,
			   "it wrote to standard output, which is the program's or the report's");

	const uint32_t verdict = outcome->verdict;

	survey_print(verdict, "%s%s%s", trial->title, *outcome->text ? ": " : "", outcome->text);
	if (verdict == GPUPROF_VERDICT_PROBLEM) {
		quote(out);
		quote(errors);
	}
	munmap(outcome, sizeof(*outcome));
	close(out);
	close(errors);
	return verdict;
}
