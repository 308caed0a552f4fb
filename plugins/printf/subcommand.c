/* `gpuprof printf decode`: prints the text of a saved buffer. */
#include "subcommand.h"
#include "guest/macros.h"

#include "decode/render.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>

struct decoding {
	const struct gpuprof_host *host;
	struct arena arena;
	const char *buffer, *formats;
	size_t header;
	enum byte_order order;
};

static void decode(void *context)
{
	struct decoding *job = context;
	struct table table = {0};
	text_list bytes = {0}, text = {0};
	struct printed printed;

	table_load(&job->arena, &table, job->formats);
	if (!text_load(&job->arena, &bytes, job->buffer))
		arena_fail(&job->arena, "cannot read %s: %s", job->buffer, strerror(errno));

	struct reader reader = reader_open(&table, bytes.at, bytes.count, job->header, job->order);

	for (; reader_next(&reader, &printed); text.count = 0) {
		render(&job->arena, &text, &printed, reader.big_endian);
		fwrite(text.at, 1, text.count, stdout);
	}
	fflush(stdout);
	if (reader.fault)
		arena_fail(&job->arena, "%s: at byte %zu: %s", job->buffer, reader.at,
			   reader.fault);
	if (reader.lost)
		job->host->warn(job->host, "%s overflowed, and %" PRIu64 " calls were lost",
				job->buffer, reader.lost);
	else if (reader.overflowed && !reader.own_layout)
		job->host->warn(job->host,
				"%s overflowed; its layout does not count the lost calls",
				job->buffer);
}

static bool read_arguments(struct decoding *job, int argc, char **argv)
{
	static const struct option options[] = {{"header", required_argument, NULL, 'h'},
						{"byte-order", required_argument, NULL, 'b'},
						{0}};

	optind = opterr = 0;
	for (int letter; (letter = getopt_long(argc, argv, "", options, NULL)) != -1;) {
		if (letter == 'h' && (strcmp(optarg, "4") == 0 || strcmp(optarg, "8") == 0))
			job->header = (size_t)(*optarg - '0');
		else if (letter == 'b' && strcmp(optarg, "little") == 0)
			job->order = ORDER_LITTLE;
		else if (letter == 'b' && strcmp(optarg, "big") == 0)
			job->order = ORDER_BIG;
		else
			return false;
	}
	if (argc - optind != 2)
		return false;
	job->buffer = argv[optind];
	job->formats = argv[optind + 1];
	return true;
}

int printf_command(const struct gpuprof_host *host, int argc, char **argv)
{
	struct decoding job = {host, .header = 8};

	if (strcmp(argv[0], "decode") != 0 || !read_arguments(&job, argc, argv)) {
		host->fail(host, EINVAL, "usage: gpuprof printf " DECODE_USAGE);
		return EXIT_USAGE;
	}

	const bool done = arena_try(&job.arena, decode, &job);

	arena_free(&job.arena);
	return done ? 0 : host->fail(host, EINVAL, "%s", job.arena.reason);
}
