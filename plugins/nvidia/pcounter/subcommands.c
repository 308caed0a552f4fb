/* Parses the arguments of the discover and poll subcommands. */
#include "subcommands.h"
#include "guest/macros.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_REPEATS 1000

static const char help[] =
	"Usage: gpuprof nvidia discover [-o FILE] [--repeats N] [--no-bar1] PCI-ADDRESS\n"
	"       gpuprof nvidia poll PCI-ADDRESS\n"
	"For an NV40 to GT21x card with no kernel driver; needs root.\n"
	"\n"
	"discover finds the signals that count the host's accesses, and writes a signal file.\n"
	"  -o, --output FILE  default: CHIPSET.signals; - only prints it\n"
	"      --repeats N    how often each sweep runs; default 3\n"
	"      --no-bar1      leave video memory alone\n"
	"poll prints how often each signal is set, and writes nothing to the card.\n";

static int misuse(const struct gpuprof_host *host, const char *problem, const char *word)
{
	host->fail(host, EINVAL, "%s%s; see gpuprof nvidia discover --help", problem, word);
	return EXIT_USAGE;
}

static bool parse_repeats(const char *text, uint32_t *repeats)
{
	char *end = NULL;
	const long number = strtol(text, &end, 10);

	*repeats = (uint32_t)number;
	return !*end && number >= 2 && number <= MAX_REPEATS;
}

static int run(const struct gpuprof_host *host, const char *address,
	       const struct discover_options *options)
{
	struct board board;
	int status = board_open(&board, host, address);

	if (status)
		return status;
	status = options ? discover_signals(&board, options) : poll_signals(&board);
	board_close(&board);
	return status;
}

int pcounter_command(const struct gpuprof_host *host, int argc, char **argv)
{
	static const struct option flags[] = {
		{"output", required_argument, NULL, 'o'},
		{"repeats", required_argument, NULL, 'r'},
		{"no-bar1", no_argument, NULL, 'b'},
		{"help", no_argument, NULL, 'h'},
		{0},
	};
	const bool discover = strcmp(argv[0], "discover") == 0;
	struct discover_options options = {.repeats = 3, .bar1 = true};

	optind = 0;
	for (int flag; (flag = getopt_long(argc, argv, ":o:h", flags, NULL)) != -1;) {
		if (flag == 'h')
			return fputs(help, stdout) == EOF;
		if (!discover)
			return misuse(host, "poll takes no options", "");
		if (flag == ':')
			return misuse(host, "a value must follow ", argv[optind - 1]);
		if (flag == '?')
			return misuse(host, "unknown option ",
				      optopt ? (char[]){'-', (char)optopt, 0} : argv[optind - 1]);
		if (flag == 'r' && !parse_repeats(optarg, &options.repeats))
			return misuse(host, "--repeats takes 2 to 1000, not ", optarg);
		if (flag == 'o')
			options.output = optarg;
		if (flag == 'b')
			options.bar1 = false;
	}
	if (argc - optind != 1)
		return misuse(host, argv[0], " needs one PCI address, from gpuprof list devices");
	return run(host, argv[optind], discover ? &options : NULL);
}
