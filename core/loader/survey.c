/* struct gpuprof_survey. A runtime may crash or hang while it starts, so it is asked in a child. */
#include "loader/survey.h"
#include "host/text.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIME_LIMIT_S 60

static bool sound = true;

GPUPROF_PRINTF(2, 0) static bool print(uint32_t verdict, const char *format, va_list arguments)
{
	static const char *const words[] = {"ok", "note", "PROBLEM"};
	char *text = xvprintf(format, arguments);

	printf("  %-8s %s\n", words[MIN(verdict, GPUPROF_VERDICT_PROBLEM)], text_defuse(text));
	fflush(stdout);
	free(text);
	return verdict < GPUPROF_VERDICT_PROBLEM;
}

bool survey_print(uint32_t verdict, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	const bool fine = print(verdict, format, arguments);
	va_end(arguments);
	return fine;
}

GPUPROF_PRINTF(3, 4)
static void finding(const struct gpuprof_survey *survey, uint32_t verdict, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	sound &= print(verdict, format, arguments);
	va_end(arguments);
}

static void device(const struct gpuprof_survey *survey, const char *selector, const char *name,
		   const char *details)
{
	char *line = xprintf("  %-22s %s%s%s", selector, name, *details ? ": " : "", details);

	puts(text_defuse(line));
	fflush(stdout);
	free(line);
}

bool survey_run(struct plugin *plugin,
		int (*ask)(const struct gpuprof_host *host, const struct gpuprof_survey *survey))
{
	static const struct gpuprof_survey survey = {sizeof(survey), device, finding};
	int wait_status = 0;

	signal(SIGCHLD, SIG_DFL);
	fflush(stdout);

	const pid_t child = fork();

	if (child == 0) {
		alarm(TIME_LIMIT_S);

		const int status = ask(&plugin->host, &survey);

		if (status)
			finding(&survey, GPUPROF_VERDICT_PROBLEM, "%s",
				plugin_failure(plugin, status));
		_exit(!sound);
	}
	if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &wait_status, 0)) < 0)
		return survey_print(GPUPROF_VERDICT_PROBLEM, "cannot start a process: %s",
				    strerror(errno));
	if (WIFSIGNALED(wait_status))
		return survey_print(GPUPROF_VERDICT_PROBLEM, "the runtime %s",
				    WTERMSIG(wait_status) == SIGALRM ? "did not answer"
								     : "crashed");
	return WEXITSTATUS(wait_status) == 0;
}
