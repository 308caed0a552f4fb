/*
 * The input is a source, then optionally its options, the header "h", a second unit, and a digit
 * for each #if branch, with a form feed before each. No file is read.
 */
#include "../../plugins/printf/decode/table.h"
#include "../../plugins/printf/rewrite/rewrite.h"
#include "fuzz.h"

#include <assert.h>
#include <stdlib.h>

enum {
	SOURCE,
	OPTIONS,
	HEADER,
	SECOND,
	BRANCHES,
	FIELDS
};

struct job {
	struct arena arena;
	const char *fields[FIELDS];
	struct unit units[2];
	struct rewritten result;
};

static size_t count_lines(const char *text)
{
	size_t lines = 0;

	for (; *text; text++)
		lines += line_break(text) == 1;
	return lines;
}

static void rewrite_units(void *context)
{
	struct job *job = context;
	const struct header header = {"h", job->fields[HEADER]};
	const char *digits = job->fields[BRANCHES];
	const bool *taken[2];

	for (size_t i = 0; i < 2; i++) {
		const struct input input = {job->fields[i ? SECOND : SOURCE], job->fields[OPTIONS],
					    &header, 1, false};

		job->units[i] = unit_flatten(&job->arena, &input);
		branches_question(&job->arena, &job->units[i], "");

		bool *flags = arena_alloc(&job->arena, job->units[i].branches);

		for (size_t j = 0; j < job->units[i].branches; j++)
			flags[j] = !*digits || *digits++ & 1;
		taken[i] = flags;
	}
	job->result = rewrite(&job->arena, job->units, taken, 2, "");
}

/* The table is one that the decoder takes, and no line has come or gone. */
static void check_result(void *context)
{
	struct job *job = context;
	struct table table = {0};

	table_parse(&job->arena, &table, "table", job->result.table);
	assert(table.formats.count && table_find(&table, (uint32_t)table.formats.count));
	for (size_t i = 0; i < 2; i++) {
		const char *text = strstr(job->result.sources[i], "\n#");

		assert(text && count_lines(text) == count_lines(job->units[i].text) +
							    (size_t)3 * job->units[i].branches);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size), *rest = text;
	struct job job = {.arena.limit = 4 << 20};

	for (size_t i = 0; i < FIELDS; i++)
		job.fields[i] = rest ? strsep(&rest, "\f") : "";
	if (arena_try(&job.arena, rewrite_units, &job) && job.result.sources) {
		job.arena.limit = 0;
		if (!arena_try(&job.arena, check_result, &job))
			abort();
	}
	arena_free(&job.arena);
	free(text);
	return 0;
}
