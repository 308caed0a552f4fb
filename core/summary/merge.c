/* Combines the rows of ranks by their table's rule. */
#include "summary/tables.h"

static bool adds_up(uint32_t type)
{
	return type == GPUPROF_TYPE_COUNT || type == GPUPROF_TYPE_NS || type == GPUPROF_TYPE_BYTES;
}

static bool is_key(const struct rule *rule, const struct gpuprof_column *column)
{
	if (strcmp(rule->keys, "*") == 0)
		return column->type == GPUPROF_TYPE_TEXT || column->type == GPUPROF_TYPE_INTEGER;
	return names_have(rule->keys, column->name);
}

struct gpuprof_cell *merged_cell(const struct merged_table *table, struct gpuprof_cell *row,
				 const char *column, uint32_t type)
{
	const size_t index = table_column(&table->public, column);

	return index < table->columns.count &&
			       GPUPROF_BASE_TYPE(table->columns.at[index].type) == type
		       ? &row[index]
		       : NULL;
}

static int64_t number_in(const struct merged_table *table, const struct gpuprof_cell *row,
			 const char *column)
{
	const struct gpuprof_cell *cell =
		merged_cell(table, (struct gpuprof_cell *)row, column, GPUPROF_TYPE_INTEGER);

	return cell && cell->present ? cell->as.integer : 0;
}

/* What a real figure stands for, such that this adds up: the sum of samples, or a whole. */
static double weight_of(const struct merged_table *table, const struct gpuprof_cell *row,
			size_t column)
{
	const char *name = table->columns.at[column].name;
	const double value = row[column].present ? row[column].as.real : 0;
	const double total_ns = (double)number_in(table, row, "total_ns");

	if (strcmp(name, "share") == 0)
		return value > 0 ? total_ns / value : 0;
	return strcmp(name, "mean") == 0 ? value * (double)number_in(table, row, "samples") : 0;
}

/* The row's integers already hold their sums. */
static void merge_real(const struct merged_table *table, struct merged_row *sum, size_t column,
		       struct gpuprof_cell other)
{
	const char *name = table->columns.at[column].name;
	const double total_ns = (double)number_in(table, sum->cells, "total_ns");
	struct gpuprof_cell *cell = &sum->cells[column];

	if (strcmp(name, "share") == 0)
		*cell = cell_real(total_ns / sum->weight);
	else if (!cell->present || !other.present)
		*cell = cell->present ? *cell : other;
	else if (strcmp(name, "mean") == 0)
		*cell = cell_real(sum->weight / (double)number_in(table, sum->cells, "samples"));
	else if (strcmp(name, "min") == 0 || strcmp(name, "max") == 0)
		*cell = (other.as.real < cell->as.real) == (name[1] == 'i') ? other : *cell;
}

static void add_up(const struct merged_table *table, struct merged_row *sum,
		   const struct gpuprof_cell *row)
{
	for (size_t i = 0; i < table->columns.count; i++) {
		const uint32_t type = table->columns.at[i].type;
		struct gpuprof_cell *cell = &sum->cells[i];

		/* What one rank does not know, the job does not. */
		if (adds_up(type))
			*cell = cell_if(cell->present && row[i].present,
					(uint64_t)cell->as.integer + (uint64_t)row[i].as.integer);
		else if (!cell->present && GPUPROF_BASE_TYPE(type) != GPUPROF_TYPE_REAL)
			*cell = row[i];
		else if (type == GPUPROF_TYPE_BOOL)
			cell->as.integer |= row[i].as.integer;
	}
	for (size_t i = 0; i < table->columns.count; i++) {
		if (GPUPROF_BASE_TYPE(table->columns.at[i].type) == GPUPROF_TYPE_REAL)
			merge_real(table, sum, i, row[i]);
	}
}

static void find_order(const struct merged_table *table, const struct gpuprof_cell *row,
		       int64_t order[2])
{
	const char *names = table->rule->order;
	uint64_t sum = 0;

	order[0] = order[1] = 0;
	if (table->rule->keeps_worst) {
		order[0] = number_in(table, row, "step_cost_ns");
		order[1] = number_in(table, row, "cost_ns");
	}
	for (size_t i = 0; names && i < table->columns.count; i++) {
		const struct gpuprof_column *column = &table->columns.at[i];
		const bool counts =
			*names == '*' ? column->type == GPUPROF_TYPE_NS
				      : adds_up(column->type) && names_have(names, column->name);

		sum += counts && row[i].present ? (uint64_t)row[i].as.integer : 0;
	}
	if (table->rule->less)
		sum -= (uint64_t)number_in(table, row, table->rule->less);
	if (names) {
		order[0] = (int64_t)sum;
		order[1] = number_in(table, row, "idle_ns");
	}
}

static int compare_orders(const int64_t a[2], const int64_t b[2])
{
	return a[0] != b[0] ? COMPARE(b[0], a[0]) : COMPARE(b[1], a[1]);
}

/* Texts are interned, so their addresses tell them apart. */
static struct merged_row *row_for(struct merged_table *table, const struct gpuprof_cell *row,
				  bool *added)
{
	VEC(int64_t) key = {0};

	*vec_add(&key) = table->rule->keys ? 0 : (int64_t)table->rows.values.count;
	for (size_t i = 0; table->rule->keys && i < table->columns.count; i++) {
		if (is_key(table->rule, &table->columns.at[i]))
			*vec_add(&key) = row[i].present ? row[i].as.integer : INT64_MIN;
	}

	struct merged_row *found =
		map_get(&table->rows, key.at, key.count * sizeof(*key.at),
			sizeof(*found) + table->columns.count * sizeof(*row), added);

	vec_free(&key);
	return found;
}

void merged_add(struct merged_table *table, const struct gpuprof_cell *row, bool pinned)
{
	bool added = false;
	struct merged_row *sum = row_for(table, row, &added);
	int64_t order[2];

	for (size_t i = 0; i < table->columns.count; i++) {
		if (GPUPROF_BASE_TYPE(table->columns.at[i].type) == GPUPROF_TYPE_REAL)
			sum->weight += weight_of(table, row, i);
	}
	find_order(table, row, order);
	if (added)
		sum->number = table->rows.values.count;
	if (added || pinned || (table->rule->keeps_worst && compare_orders(order, sum->order) < 0))
		memcpy(sum->cells, row, table->columns.count * sizeof(*row));
	else if (table->rule->combine)
		table->rule->combine(table, sum->cells, row);
	else if (!table->rule->keeps_worst)
		add_up(table, sum, row);
	table->combined += !added && table->rule->combine;
	find_order(table, sum->cells, sum->order);
}

static int compare_rows(const void *left, const void *right)
{
	const struct merged_row *a = *(void *const *)left, *b = *(void *const *)right;
	const int order = compare_orders(a->order, b->order);

	return order ? order : COMPARE(a->number, b->number);
}

void merged_sort(struct merged_table *table)
{
	vec_sort(&table->rows.values, compare_rows);
}
