/* What was lost, what importers skipped, and the warnings. No cut applies to these. */
#include "analysis/tables/tables.h"

#include <inttypes.h>

struct losses {
	VEC(struct gpuprof_column) columns; /* the totals, then one for each cause */
	VEC(struct gpuprof_cell) cells;
};

static const struct gpuprof_column lost_columns[] = {
	{"records", GPUPROF_TYPE_COUNT},
	{"messages", GPUPROF_TYPE_COUNT},
};

static void finish(const struct analysis *analysis, void *state)
{
	struct losses *losses = state;
	struct source *source = analysis->pipeline->source;
	struct source_loss total = {0};

	if (source->catalog.overflowed)
		source_warn(source, CATALOG_WARNING);
	for (size_t i = 0; i < LENGTH(lost_columns); i++) {
		*vec_add(&losses->columns) = lost_columns[i];
		*vec_add(&losses->cells) = cell_number(0);
	}
	vec_each (item, &source->losses.values) {
		const struct source_loss *loss = *item;
		const char *cause = map_key(loss);

		total.records += loss->records;
		total.messages += loss->messages;
		*vec_add(&losses->columns) = (struct gpuprof_column){cause, GPUPROF_TYPE_COUNT};
		*vec_add(&losses->cells) = cell_number(loss->records + loss->messages);
		if (!analysis->pipeline->cut.for_summary)
			source_warn(source,
				    "%" PRIu64 " records and %" PRIu64 " messages were lost: %s",
				    loss->records, loss->messages, cause);
	}
	losses->cells.at[0] = cell_number(total.records);
	losses->cells.at[1] = cell_number(total.messages);
}

static void adapt(void *state, struct gpuprof_table *table)
{
	const struct losses *losses = state;

	if (table->columns == lost_columns) {
		table->columns = losses->columns.at;
		table->column_count = losses->columns.count;
	}
}

static int lost_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
		     void *context)
{
	return each(context, ((const struct losses *)state)->cells.at);
}

static const struct gpuprof_column skipped_columns[] = {
	{"kind", GPUPROF_TYPE_TEXT},
	{"count", GPUPROF_TYPE_COUNT},
};

static int skipped_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
			void *context)
{
	const struct map *skipped = &analysis->pipeline->source->skipped;
	int status = 0;

	for (size_t i = 0; i < skipped->values.count && !status; i++) {
		const uint64_t *count = skipped->values.at[i];
		const struct gpuprof_cell cells[] = {cell_text(map_key(count)),
						     cell_number(*count)};

		status = each(context, cells);
	}
	return status;
}

static const struct gpuprof_column warning_columns[] = {{"text", GPUPROF_TYPE_TEXT}};

static int warning_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
			void *context)
{
	const struct map *warnings = &analysis->pipeline->source->warnings;
	int status = 0;

	for (size_t i = 0; i < warnings->values.count && !status; i++) {
		const struct gpuprof_cell cell = cell_text(map_key(warnings->values.at[i]));

		status = each(context, &cell);
	}
	return status;
}

static void release(void *state)
{
	struct losses *losses = state;

	vec_free(&losses->columns);
	vec_free(&losses->cells);
}

static const struct table tables[] = {
	TABLE("lost", "Lost", GPUPROF_TABLE_SINGLE, lost_columns, lost_rows),
	TABLE("skipped", "Not imported", 0, skipped_columns, skipped_rows),
	TABLE("warnings", "Warnings", 0, warning_columns, warning_rows),
};

const struct analyser loss_analyser = {
	sizeof(struct losses), .finish = finish, .adapt = adapt, .free = release, TABLES(tables),
};
