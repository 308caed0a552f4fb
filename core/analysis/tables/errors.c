/* Calls and commands that failed, by name and error. */
#include "analysis/tables/tables.h"

struct failure {
	const char *call, *error;
	uint64_t count;
};

static void feed(void *state, const struct gpuprof_record *const *records, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!records[i]->status)
			continue;

		const char *const key[] = {records[i]->label->name, records[i]->status};
		struct failure *failure = map_get(state, key, sizeof(key), sizeof(*failure), NULL);

		*failure = (struct failure){key[0], key[1], failure->count + 1};
	}
}

static int compare_failures(const void *left, const void *right)
{
	const struct failure *a = *(void *const *)left, *b = *(void *const *)right;
	const int by_call = strcmp(a->call, b->call);

	if (a->count != b->count)
		return COMPARE(b->count, a->count);
	return by_call ? by_call : strcmp(a->error, b->error);
}

static void finish(const struct analysis *analysis, void *state)
{
	vec_sort(&((struct map *)state)->values, compare_failures);
}

static const struct gpuprof_column columns[] = {
	{"call", GPUPROF_TYPE_TEXT},
	{"error", GPUPROF_TYPE_TEXT},
	{"count", GPUPROF_TYPE_COUNT},
};

static int rows(const struct analysis *analysis, void *state, gpuprof_row_fn each, void *context)
{
	const struct map *failures = state;
	int status = 0;

	for (size_t i = 0; i < failures->values.count && !status; i++) {
		const struct failure *failure = failures->values.at[i];
		const struct gpuprof_cell cells[LENGTH(columns)] = {
			cell_text(failure->call),
			cell_text(failure->error),
			cell_number(failure->count),
		};

		status = each(context, cells);
	}
	return status;
}

static void release(void *state)
{
	map_free(state);
}

static const struct table tables[] = {TABLE("errors", "Failed calls", 0, columns, rows)};

const struct analyser error_analyser = {
	sizeof(struct map), .feed = feed,	    .finish = finish, .free = release,
	TABLES(tables),	    .needs = HOLDS_FAILURE, .sums = true,
};
