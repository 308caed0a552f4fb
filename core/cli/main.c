/* The table of subcommands, and main(). */
#include "base/file.h"
#include "base/log.h"
#include "cli/cli.h"
#include "config.h"
#include "host/text.h"
#include "run/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

const struct subcommand subcommands[] = {
	{"run", subcommand_run,
	 TAKES_OUTPUT | TAKES_CAPTURE_OPTIONS | TAKES_RUN_OPTIONS | TAKES_REPORT_OPTIONS |
		 STOPS_AT_OPERAND,
	 EXIT_OWN_FAILURE},
	{"record", subcommand_record,
	 TAKES_OUTPUT | TAKES_CAPTURE_OPTIONS | TAKES_RECORD_OPTIONS | TAKES_REPORT_OPTIONS, 0},
	{"report", subcommand_report, TAKES_REPORT_OPTIONS, 0},
	{"import", subcommand_import, TAKES_OUTPUT, 0},
	{"top", subcommand_top, TAKES_EVERY | TAKES_LIVE_CUTS, 0},
	{"ctl", subcommand_ctl, 0, 0},
	{"pack", subcommand_pack, 0, 0},
	{"diff", subcommand_diff, TAKES_REPORT_OPTIONS | TAKES_DIFF_OPTIONS, 0},
	{"list", subcommand_list, 0, 0},
	{"doctor", subcommand_doctor, 0, 0},
	{"new-plugin", subcommand_new_plugin, LOADS_ITS_CONTEXT, 0},
	{"check-plugin", subcommand_check_plugin, LOADS_ITS_CONTEXT | STOPS_AT_OPERAND, 0},
	{"complete", subcommand_complete, STOPS_AT_OPERAND, 0},
};

const size_t subcommand_count = LENGTH(subcommands);

/* Keeps our own files off descriptors 0 to 2. The program still finds them closed. */
static void fill_standard_descriptors(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
			return;
	}
}

static void do_nothing(int number)
{
}

/* Unlike SIG_IGN, a handler is not passed on to the program. */
static void survive_closed_pipes(void)
{
	struct sigaction before;

	if (sigaction(SIGPIPE, NULL, &before) == 0 && before.sa_handler == SIG_DFL)
		signal(SIGPIPE, do_nothing);
}

static _Noreturn void die_of(int number)
{
	sigset_t only;

	/* The program's core dump is the useful one, and ours could overwrite it. */
	prctl(PR_SET_DUMPABLE, 0);
	signal(number, SIG_DFL);
	sigemptyset(&only);
	sigaddset(&only, number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	raise(number);
	_exit(128 + number);
}

static int unknown_subcommand(const struct context *context, const char *name)
{
	VEC(const char *) names = {0};

	for (size_t i = 0; i < LENGTH(subcommands); i++)
		*vec_add(&names) = subcommands[i].name;
	vec_each (plugin, &context->plugins) {
		if ((*plugin)->backend.command)
			*vec_add(&names) = (*plugin)->name;
	}
	*vec_add(&names) = NULL;

	char *suggestion = strchr(name, '/') ? xprintf("to profile it: gpuprof run %s", name)
					     : text_suggest(name, names.at);

	log_error("'%s' is not a subcommand; %s", name, suggestion);
	free(suggestion);
	vec_free(&names);
	return EXIT_USAGE;
}

static int backend_subcommand(struct context *context)
{
	char **words = context->arguments.operands;
	const int status = context_load(context);

	if (status)
		return status;
	registry_warn_of_failures(&context->plugins);

	struct plugin *plugin = registry_find(&context->plugins, words[0]);

	if (!plugin || !plugin->backend.command)
		return unknown_subcommand(context, words[0]);
	if (!words[1]) {
		log_error("gpuprof %s needs a verb; see gpuprof --help", words[0]);
		return EXIT_USAGE;
	}

	/* A plugin may write until its reader leaves, and count on the signal to end it. */
	if (signal(SIGPIPE, SIG_DFL) == SIG_IGN)
		signal(SIGPIPE, SIG_IGN);

	const int result = plugin->backend.command(
		&plugin->host, (int)context->arguments.operand_count - 1, words + 1);

	if (result < 0 || plugin->failure)
		log_error("%s: %s", plugin->name, plugin_failure(plugin, result));
	return result < 0 ? EXIT_FAILURE : result;
}

static const struct subcommand *find_subcommand(const struct arguments *arguments)
{
	for (size_t i = 0; arguments->operand_count && i < LENGTH(subcommands); i++) {
		if (strcmp(arguments->operands[0], subcommands[i].name) == 0)
			return &subcommands[i];
	}
	return NULL;
}

static int dispatch(struct context *context, int argc, char **argv)
{
	struct arguments *arguments = &context->arguments;

	if (arguments_parse(arguments, argc, argv, STOPS_AT_OPERAND) < 0)
		return EXIT_USAGE;

	const struct subcommand *subcommand = find_subcommand(arguments);
	const int own_failure = subcommand ? subcommand->own_failure : 0;

	if (own_failure)
		log_set_fatal_status(own_failure);
	if (subcommand && arguments_parse(arguments, (int)arguments->operand_count,
					  arguments->operands, subcommand->takes) < 0)
		return own_failure ? own_failure : EXIT_USAGE;
	if (arguments->version) {
		printf("gpuprof %s\n", PACKAGE_VERSION);
		return 0;
	}
	if (arguments->help || (!subcommand && arguments->operand_count &&
				strcmp(arguments->operands[0], "help") == 0)) {
		context_load(context);
		help_print(&context->plugins);
		return 0;
	}
	if (!subcommand && !arguments->operand_count) {
		log_error("no subcommand was given; try gpuprof run PROGRAM, or gpuprof --help");
		return EXIT_USAGE;
	}
	if (!subcommand)
		return backend_subcommand(context);

	const int status = subcommand->takes & LOADS_ITS_CONTEXT ? 0 : context_load(context);

	if (status)
		return own_failure ? own_failure : status;
	return subcommand->run(context);
}

int main(int argc, char **argv)
{
	struct context context = {0};

	fill_standard_descriptors();
	survive_closed_pipes();

	int status = dispatch(&context, argc, argv);

	context_free(&context);
	errno = 0;
	if ((fflush(stdout) != 0 || ferror(stdout)) && !status &&
	    !file_reader_is_gone(STDOUT_FILENO)) {
		log_error("cannot write to standard output: %s", strerror(errno ? errno : EIO));
		status = EXIT_FAILURE;
	}
	if (status < 0)
		die_of(-status);
	return status;
}
