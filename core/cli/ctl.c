/* `gpuprof ctl`: looks at a running recording, pauses or resumes it, or saves what it holds. */
#include "base/log.h"
#include "capture/format/facts.h"
#include "cli/cli.h"
#include "host/text.h"
#include "host/units.h"
#include "run/capture_file.h"
#include "run/dump.h"
#include "run/pause.h"
#include "run/running.h"

#include <signal.h>
#include <sys/stat.h>

#define USAGE "gpuprof ctl PID status|pause|resume|dump CAPTURE"

enum verb {
	STATUS,
	PAUSE,
	RESUME,
	DUMP,
};

const char *const ctl_verbs[] = {
	[STATUS] = "status", [PAUSE] = "pause", [RESUME] = "resume", [DUMP] = "dump", NULL};

GPUPROF_PRINTF(2, 3) static void show(const char *key, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *value = xvprintf(format, arguments);
	va_end(arguments);
	printf("%-10s %s\n", key, text_defuse(value));
	free(value);
}

static void show_time(const struct running *run, const char *key, const char *fact)
{
	const int64_t ns = facts_number(&run->facts, fact, 0);

	if (ns)
		show(key, "%s", figure_time((double)ns).text);
}

static void show_state(const struct running *run)
{
	const uint32_t switches = run->session->switches;
	const char *state = session_is_paused(run->session, switches) ? "paused" : "recording";
	const int64_t since_ns =
		switches ? run->session->switched_ns : facts_number(&run->facts, "start_ns", 0);

	if (!switches && run->session->start_paused)
		show("state", "paused, but for processes that have called gpuprof_resume()");
	else
		show("state", "%s for %s", state,
		     figure_time((double)(clock_ns() - since_ns)).text);
}

static void show_status(const struct running *run)
{
	char *command = text_join((const char *const *)run->command.at, " ");
	const int64_t max_size = facts_number(&run->facts, "max_size", 0);
	struct stat info;

	show_state(run);
	show("pid", "%d", run->pid);
	if (run->program)
		show("program", "%d", run->program);
	show("command", "%s", command);
	show("elapsed", "%s",
	     figure_time((double)(clock_ns() - facts_number(&run->facts, "start_ns", 0))).text);
	show("capture", "%s", run->capture);
	show("size", "%s",
	     stat(run->capture, &info) == 0 ? figure_bytes((double)info.st_size).text : "n/a");
	if (max_size)
		show("max_size", "%s", figure_bytes((double)max_size).text);
	show_time(run, "keep_last", "keep_last_ns");
	show_time(run, "delay", "delay_ns");
	show_time(run, "duration", "duration_ns");
	if (run->session->budget_ppm)
		show("budget", "%g%%", run->session->budget_ppm / 1e4);
	free(command);
}

static int save(const struct running *run, const char *pattern)
{
	const struct dump dump = {run->capture, run->session, capture_name(pattern, NULL)};

	if (!dump.path)
		return EXIT_USAGE;
	signal(SIGXFSZ, SIG_IGN);

	const int status = dump_write(&dump) < 0 ? EXIT_FAILURE : 0;

	if (!status && strcmp(dump.path, pattern) != 0)
		log_note("the dump is in %s", dump.path);
	free(dump.path);
	return status;
}

static int act(const struct running *run, enum verb verb, const char *operand)
{
	if (verb == DUMP)
		return save(run, operand);
	if (verb == STATUS)
		show_status(run);
	else if (!pause_switch(run->session, run->spool,
			       verb == PAUSE ? SWITCH_PAUSE : SWITCH_RESUME))
		log_note("the run was %s already", verb == PAUSE ? "paused" : "recording");
	return 0;
}

static void name_runs(void)
{
	running_vec runs = {0};

	running_list(&runs);
	vec_each (run, &runs) {
		char *command = text_join((const char *const *)run->command.at, " ");

		log_note("%d records %s", run->pid, command);
		free(command);
	}
	running_list_free(&runs);
}

/* Returns the verb, or -1 after saying why. */
static int read_verb(char *const *words, size_t count)
{
	if (count < 2) {
		log_error("ctl needs a process and a verb: " USAGE);
		name_runs();
		return -1;
	}

	const int verb = text_find(words[1], ctl_verbs);

	if (verb < 0) {
		char *suggestion = text_suggest(words[1], ctl_verbs);

		log_error("'%s' is not a verb of ctl; %s", words[1], suggestion);
		free(suggestion);
		return -1;
	}
	if (count != 2U + (verb == DUMP))
		return log_error("%s takes %s: " USAGE, words[1],
				 verb == DUMP ? "one file to write" : "nothing more");
	return verb;
}

int subcommand_ctl(struct context *context)
{
	char *const *words = context->arguments.operands;
	const int verb = read_verb(words, context->arguments.operand_count);
	struct running run;

	if (verb < 0)
		return EXIT_USAGE;

	const int status = running_find(&run, words[0]) < 0 ? EXIT_FAILURE
							    : act(&run, (enum verb)verb, words[2]);

	running_free(&run);
	return status;
}
