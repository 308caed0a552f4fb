/* The table of flags, and the parser of the command line. */
#include "base/log.h"
#include "cli/cli.h"
#include "host/text.h"

#include <getopt.h>

/* Long options without a letter count from here. */
enum {
	PAUSED = 256,
	BUDGET,
	DELAY,
	DURATION,
	EVERY,
	TABLE,
	FROM,
	TO,
	LAST,
	RANGE,
	MATCH,
	ITERATION,
	LOOP,
	RANK,
	PROCESS,
	SIGNAL,
	POINTS,
	FAIL_ABOVE,
	GATE,
};

const struct flag flags[] = {
	{"config", 'c', required_argument, 0, NULL, NULL},
	{"set", 's', required_argument, 0, NULL, NULL},
	{"help", 'h', no_argument, 0, NULL, NULL},
	{"version", 'V', no_argument, 0, NULL, NULL},
	{"output", 'o', required_argument, TAKES_OUTPUT, "core", "capture"},
	{"backends", 'b', required_argument, TAKES_CAPTURE_OPTIONS, "core", "backends"},
	{"pid", 'p', required_argument, TAKES_RECORD_OPTIONS, NULL, NULL},
	{"delay", DELAY, required_argument, TAKES_CAPTURE_OPTIONS, "core", "delay"},
	{"duration", DURATION, required_argument, TAKES_CAPTURE_OPTIONS, "core", "duration"},
	{"every", EVERY, required_argument, TAKES_EVERY, "core", "every"},
	{"budget", BUDGET, required_argument, TAKES_RUN_OPTIONS, "core", "budget"},
	{"paused", PAUSED, no_argument, TAKES_RUN_OPTIONS, NULL, NULL},
	{"format", 'f', required_argument, TAKES_REPORT_OPTIONS, NULL, NULL},
	{"table", TABLE, required_argument, TAKES_REPORT_OPTIONS, NULL, "table"},
	{"from", FROM, required_argument, TAKES_REPORT_OPTIONS, "pipeline", "from"},
	{"to", TO, required_argument, TAKES_REPORT_OPTIONS, "pipeline", "to"},
	{"last", LAST, required_argument, TAKES_LIVE_CUTS, "pipeline", "last"},
	{"range", RANGE, required_argument, TAKES_LIVE_CUTS, "pipeline", "range"},
	{"match", MATCH, required_argument, TAKES_LIVE_CUTS, "pipeline", "match"},
	{"iteration", ITERATION, required_argument, TAKES_REPORT_OPTIONS, "pipeline", "iteration"},
	{"loop", LOOP, required_argument, TAKES_LIVE_CUTS, "pipeline", "loop"},
	{"rank", RANK, required_argument, TAKES_REPORT_OPTIONS, "pipeline", "rank"},
	{"process", PROCESS, required_argument, TAKES_REPORT_OPTIONS, "pipeline", "process"},
	{"signal", SIGNAL, required_argument, TAKES_REPORT_OPTIONS, "pipeline", "signal"},
	{"points", POINTS, required_argument, TAKES_REPORT_OPTIONS, "pipeline", "points"},
	{"fail-above", FAIL_ABOVE, required_argument, TAKES_DIFF_OPTIONS, "core", "fail_above"},
	{"gate", GATE, required_argument, TAKES_DIFF_OPTIONS, "core", "gate"},
};

const size_t flag_count = LENGTH(flags);

static void take(struct arguments *arguments, const struct flag *flag)
{
	if (flag->key) {
		char *origin = flag->code < PAUSED ? xprintf("-%c", flag->code)
						   : xprintf("--%s", flag->name);

		config_set(&arguments->flags, flag->section, flag->key, optarg, origin, NULL);
		free(origin);
	} else if (flag->code == 'c') {
		*vec_add(&arguments->files) = optarg;
	} else if (flag->code == 's') {
		*vec_add(&arguments->assignments) = optarg;
	} else if (flag->code == 'p') {
		arguments->pid = optarg;
	} else if (flag->code == 'f') {
		*vec_add(&arguments->formats) = optarg;
	}
	arguments->paused |= flag->code == PAUSED;
	arguments->help |= flag->code == 'h';
	arguments->version |= flag->code == 'V';
}

static int refuse(const char *word, const char *const *names)
{
	if (optopt && strncmp(word, "--", 2) != 0)
		return log_error("-%c is not an option here; see gpuprof --help", optopt);

	char *name = xstrndup(word + 2, strcspn(word + 2, "="));
	const char *nearest = text_nearest(name, names);

	if (strcmp(name, nearest) == 0)
		log_error("--%s takes no value", name);
	else if (text_resembles(name, nearest))
		log_error("--%s is not an option here; did you mean --%s?", name, nearest);
	else
		log_error("--%s is not an option here; see gpuprof --help", name);
	free(name);
	return -1;
}

int arguments_parse(struct arguments *arguments, int argc, char **argv, unsigned takes)
{
	struct option options[LENGTH(flags) + 1] = {{0}};
	const char *names[LENGTH(flags) + 1] = {0};
	char letters[2 * LENGTH(flags) + 3] = "+:", *letter = letters + 2;
	size_t count = 0;

	for (const struct flag *flag = flags; flag < flags + LENGTH(flags); flag++) {
		if (flag->needs & ~takes)
			continue;
		names[count] = flag->name;
		options[count++] =
			(struct option){flag->name, flag->has_argument, NULL, flag->code};
		if (flag->code < PAUSED)
			*letter++ = (char)flag->code;
		if (flag->code < PAUSED && flag->has_argument)
			*letter++ = ':';
	}
	optind = 0;
	for (int code; (code = getopt_long(argc, argv, letters + !(takes & STOPS_AT_OPERAND),
					   options, NULL)) != -1;) {
		if (code == ':')
			return log_error("%s needs a value", argv[optind - 1]);
		if (code == '?')
			return refuse(argv[optind - 1], names);

		const struct flag *flag = flags;

		while (flag->code != code)
			flag++;
		take(arguments, flag);
	}
	arguments->operands = argv + optind;
	arguments->operand_count = (size_t)(argc - optind);
	return 0;
}

void arguments_free(struct arguments *arguments)
{
	vec_free(&arguments->files);
	vec_free(&arguments->assignments);
	vec_free(&arguments->formats);
	config_free(&arguments->flags);
}
