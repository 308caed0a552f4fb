/* Folded stacks, the input of flame graph tools: "OUTER;INNER;LEAF VALUE" on each line. */
#include "../common/profile.h"
#include "../common/records.h"
#include "host/buffer.h"

#include <errno.h>

/* The format has no quoting. */
static void add_frame(struct buffer *line, const char *title)
{
	const size_t start = line->count;

	buffer_line(line, title);
	for (size_t i = start; i < line->count; i++) {
		if (line->at[i] == ';')
			line->at[i] = ',';
	}
}

static int put_stacks(const struct profile *profile, enum measure measure, FILE *out)
{
	VEC(const char *) titles = {0};
	struct buffer line = {0};
	int status = 0;

	for (size_t i = 0; i < profile->nodes.values.count && !status; i++) {
		const struct profile_node *leaf = profile->nodes.values.at[i];

		if (leaf->values[measure] <= 0)
			continue;
		for (const struct profile_node *node = leaf; node; node = node->caller)
			*vec_add(&titles) = node->place->title;
		while (titles.count) {
			add_frame(&line, titles.at[--titles.count]);
			buffer_add(&line, titles.count ? ";" : " ");
		}
		buffer_integer(&line, leaf->values[measure]);
		buffer_add(&line, "\n");
		status = buffer_write(&line, out);
	}
	vec_free(&titles);
	vec_free(&line);
	return status;
}

static int write_folded(const struct gpuprof_host *host, const struct gpuprof_report *report)
{
	const enum measure measure = (enum measure)host->number(host, "measure");
	struct profile profile = {0};
	int status = require_one_run(host, report);

	if (!status)
		status = profile_read(&profile, report);
	if (!status && !profile.measured[measure])
		status = host->fail(host, ENODATA,
				    "%s time is not known by stack: it takes a "
				    "capture with call stacks and no budget%s",
				    measure_names[measure],
				    measure == MEASURE_IDLE || measure == MEASURE_STARTUP
					    ? ", and no --match or --range"
					    : "");
	if (!status)
		status = put_stacks(&profile, measure, report->out);
	profile_free(&profile);
	return status;
}

static const struct gpuprof_option options[] = {
	{"measure", GPUPROF_OPTION_CHOICE, "gpu", "what the number after each stack is",
	 measure_names},
};

static const struct gpuprof_sink sink = {
	.size = sizeof(sink),
	.write = write_folded,
	.extensions = (const char *const[]){".folded", ".collapsed", NULL},
	.flags = GPUPROF_SINK_YIELDS,
};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,
	.name = "folded",
	.summary = "call stacks with their time, for flame graphs",
	GPUPROF_OPTIONS(options),
	.sink = &sink,
};
