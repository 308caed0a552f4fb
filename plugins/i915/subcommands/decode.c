/* `gpuprof i915 decode`. */
#include "../oa/replay.h"
#include "../oa/summary.h"
#include "subcommands.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

static void print_row(void *summary, int64_t start_ns, int64_t end_ns, const double *values)
{
	struct oa_summary *self = summary;

	oa_summary_add(self, start_ns, end_ns, values);
	printf("%" PRId64 ",%" PRId64, start_ns - self->start_ns, end_ns - start_ns);
	for (size_t i = 0; i < self->decoder->metrics.count; i++) {
		putchar(',');
		if (!isnan(values[i]))
			printf("%.3f", values[i]);
	}
	putchar('\n');
}

static void print_heading(const struct oa_metrics *metrics)
{
	fputs("start_ns,duration_ns", stdout);
	for (size_t i = 0; i < metrics->count; i++)
		printf(",%s", metrics->at[i].name);
	putchar('\n');
}

static int decode(const struct gpuprof_host *host, FILE *file, bool csv, struct fault *fault)
{
	struct oa_decoder decoder;
	struct oa_summary summary = {.decoder = &decoder};
	struct oa_setup setup;
	int status = oa_replay_setup(file, &setup, fault);

	if (!status)
		status = oa_decoder_init(&decoder, &setup, csv ? print_row : oa_summary_add,
					 &summary, fault);
	if (!status)
		status = oa_metrics_add(&decoder.metrics, decoder.platform->layout,
					host->text(host, "counters"),
					host->origin(host, "counters"), fault);
	if (status)
		return status;
	if (csv)
		print_heading(&decoder.metrics);
	status = oa_replay(file, &decoder, fault);

	const uint64_t lost = decoder.lost[OA_LOSS_REPORT] + decoder.lost[OA_LOSS_BUFFER];

	if (!csv)
		oa_summary_print(&summary, &setup);
	else if (lost)
		host->warn(host, "%" PRIu64 " reports were lost", lost);
	return status;
}

int command_decode(const struct gpuprof_host *host, int argc, char **argv, struct fault *fault)
{
	const char *path = NULL;
	bool csv = false;

	for (int i = 1; i < argc; i++) {
		if (strcmp(argv[i], "--csv") == 0)
			csv = true;
		else if (path || (argv[i][0] == '-' && argv[i][1]))
			return USAGE(fault, "decode takes --csv and one file, not '%s'", argv[i]);
		else
			path = argv[i];
	}
	if (!path)
		return USAGE(fault, "decode needs a file that [i915] raw saved");

	FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
	struct fault cause;

	if (!file)
		return FAULT(fault, errno, "cannot open %s: %s", path, strerror(errno));

	const int status = decode(host, file, csv, &cause);

	fclose(file);
	return status ? FAULT(fault, -status, "%s: %s", path, cause.text) : 0;
}
