/* Writes tables with their columns, and reads them into the job's. */
#include "summary/tables.h"

struct writing {
	byte_vec *out;
	const struct gpuprof_table *table;
};

static void store_cell(byte_vec *out, uint32_t type, const struct gpuprof_cell *cell)
{
	store_number(out, cell->present);
	if (!cell->present)
		return;
	if (type == GPUPROF_TYPE_TEXT) {
		store_text(out, cell->as.text);
	} else if (type == GPUPROF_TYPE_LIST) {
		for (const char *const *item = cell->as.list; *item; item++)
			store_text(out, *item);
		store_text(out, NULL);
	} else {
		store_signed(out, cell->as.integer);
	}
}

static int store_row(void *context, const struct gpuprof_cell *row)
{
	const struct writing *writing = context;

	store_number(writing->out, 1);
	for (size_t i = 0; i < writing->table->column_count; i++)
		store_cell(writing->out, GPUPROF_BASE_TYPE(writing->table->columns[i].type),
			   &row[i]);
	return 0;
}

void tables_store(byte_vec *out, const struct analysis *analysis, enum treatment treatment)
{
	for (const struct gpuprof_table *const *item = analysis->tables.at; *item; item++) {
		const struct gpuprof_table *table = *item;

		if (treatment_of(table->name, table->flags) != treatment)
			continue;
		store_text(out, table->name);
		store_number(out, table->flags);
		store_number(out, table->column_count);
		for (size_t i = 0; i < table->column_count; i++) {
			store_text(out, table->columns[i].name);
			store_number(out, table->columns[i].type);
		}
		analysis_rows(analysis, table, store_row, &(struct writing){out, table});
		store_number(out, 0);
	}
	store_text(out, NULL);
}

static struct gpuprof_cell load_cell(struct stored *in, struct merged_table *table, uint32_t type)
{
	struct gpuprof_cell cell = {stored_number(in) != 0};
	VEC(const char *) list = {0};

	if (!cell.present)
		return cell;
	if (type == GPUPROF_TYPE_TEXT)
		return cell_text(stored_name(in));
	if (type == GPUPROF_TYPE_LIST) {
		for (const char *item = ""; item;) {
			item = stored_text(in);
			*vec_add(&list) = item;
		}
		*vec_add(&table->lists) = list.at;
		return cell_list(list.at);
	}
	cell.as.integer = stored_signed(in);
	return type == GPUPROF_TYPE_REAL ? cell_real(cell.as.real) : cell;
}

/* Every capture must have the columns of the first. */
static struct merged_table *load_head(struct stored *in, struct map *tables, const char *name)
{
	bool added = false;
	struct merged_table *table = map_get(tables, name, strlen(name), sizeof(*table), &added);
	const uint32_t flags = (uint32_t)stored_number(in);
	const size_t count = stored_count(in);

	for (size_t i = 0; i < count && !in->failed; i++) {
		struct gpuprof_column column = {stored_name(in)};

		column.type = (uint32_t)stored_number(in);
		if (added)
			*vec_add(&table->columns) = column;
		in->failed |= i >= table->columns.count ||
			      table->columns.at[i].name != column.name ||
			      table->columns.at[i].type != column.type;
	}
	in->failed |= count != table->columns.count;
	table->public = (struct gpuprof_table){
		.name = name, .columns = table->columns.at, .column_count = table->columns.count};
	table->givers++;
	table->rule = added ? rule_of(name, flags) : table->rule;
	return table;
}

static void lengthen(const struct merged_table *table, struct gpuprof_cell *row, const char *column,
		     int64_t ns)
{
	struct gpuprof_cell *cell = merged_cell(table, row, column, GPUPROF_TYPE_INTEGER);

	if (cell && cell->present)
		*cell = cell_number((uint64_t)cell->as.integer + (uint64_t)ns);
}

/* Those that compare ranks are made anew, and a prediction is for the first rank's step. */
static bool is_finding_for_job(const struct merged_table *table, struct gpuprof_cell *row,
			       bool leads)
{
	const struct gpuprof_cell *id = merged_cell(table, row, "id", GPUPROF_TYPE_TEXT);
	const struct gpuprof_cell *predicted =
		merged_cell(table, row, "predicted_period_ns", GPUPROF_TYPE_INTEGER);

	return id && id->present &&
	       !names_have(" straggler exposed-communication rank-imbalance ", id->as.text) &&
	       (leads || !predicted || !predicted->present);
}

/* Puts a row on the job's time, in which a device is also idle while its capture is absent. */
static bool place_row(const struct merged_table *table, struct gpuprof_cell *row,
		      const struct placing *placing)
{
	const char *name = table->public.name;
	const struct gpuprof_cell *cell =
		strcmp(name, "phases") == 0 ? merged_cell(table, row, "phase", GPUPROF_TYPE_TEXT)
					    : NULL;
	const char *phase = cell && cell->present ? cell->as.text : "";

	lengthen(table, row, strcmp(phase, "setup") == 0 ? "duration_ns" : "start_ns",
		 placing->start_ns);
	if (strcmp(phase, "teardown") == 0)
		lengthen(table, row, "duration_ns", placing->absent_ns - placing->start_ns);
	lengthen(table, row, "end_ns", placing->start_ns);
	if (strcmp(name, "devices") == 0)
		lengthen(table, row, "idle_ns", placing->absent_ns);
	if (strcmp(name, "idle") == 0)
		lengthen(table, row, "host_ns", placing->absent_ns);
	return strcmp(name, "findings") != 0 || is_finding_for_job(table, row, placing->leads);
}

void tables_load(struct stored *in, struct map *tables, const struct placing *placing)
{
	for (const char *name; !in->failed && (name = stored_text(in));) {
		struct merged_table *table = load_head(in, tables, name);
		struct gpuprof_cell *row = xcalloc(table->columns.count + 1, sizeof(*row));

		while (!in->failed && stored_number(in)) {
			for (size_t i = 0; i < table->columns.count; i++)
				row[i] = load_cell(in, table,
						   GPUPROF_BASE_TYPE(table->columns.at[i].type));
			if (place_row(table, row, placing))
				merged_add(table, row, false);
		}
		free(row);
	}
}

void tables_free(struct map *tables)
{
	vec_each (item, &tables->values) {
		struct merged_table *table = *item;

		vec_each (list, &table->lists)
			free(*list);
		vec_free(&table->lists);
		strings_free(&table->texts);
		vec_free(&table->columns);
		map_free(&table->rows);
	}
	map_free(tables);
}
