/* Combines the rows of a device that several captures used. How their commands overlap is lost. */
#include "summary/tables.h"

static struct gpuprof_cell *cell_in(const struct merged_table *table,
				    const struct gpuprof_cell *row, const char *column)
{
	return merged_cell(table, (struct gpuprof_cell *)row, column, GPUPROF_TYPE_INTEGER);
}

static uint64_t number_or(const struct merged_table *table, const struct gpuprof_cell *row,
			  const char *column, uint64_t otherwise)
{
	const struct gpuprof_cell *cell = cell_in(table, row, column);

	return cell && cell->present ? (uint64_t)cell->as.integer : otherwise;
}

static void set(const struct merged_table *table, struct gpuprof_cell *row, const char *column,
		bool present, uint64_t value)
{
	struct gpuprof_cell *cell = cell_in(table, row, column);

	if (cell)
		*cell = cell_if(present, value);
}

/* Of "3" or "0-7". */
static unsigned long highest_rank(const char *ranks)
{
	const char *dash = strchr(ranks, '-');

	return strtoul(dash ? dash + 1 : ranks, NULL, 10);
}

/* Captures come by their lowest rank. */
static void join_ranks(struct merged_table *table, struct gpuprof_cell *sum,
		       const struct gpuprof_cell *row)
{
	struct gpuprof_cell *ours = merged_cell(table, sum, "ranks", GPUPROF_TYPE_TEXT);
	const struct gpuprof_cell *theirs = ours ? &row[ours - sum] : NULL;

	if (!ours || !ours->present || !theirs->present)
		return;

	const unsigned long a = highest_rank(ours->as.text), b = highest_rank(theirs->as.text);
	char *text = xprintf("%lu-%lu", strtoul(ours->as.text, NULL, 10), MAX(a, b));

	strings_add(&table->texts, text);
	ours->as.text = text;
}

/* It was busy for at least as long as any capture says, and at most for the sum. */
void combine_device(struct merged_table *table, struct gpuprof_cell *sum,
		    const struct gpuprof_cell *row)
{
	const struct gpuprof_cell *const both[] = {sum, row};
	const uint64_t window_ns =
		number_or(table, row, "busy_ns", 0) + number_or(table, row, "idle_ns", 0);
	uint64_t commands = 0, busy_ns = 0, low_ns = 0, high_ns = 0;
	bool known = true;

	for (size_t i = 0; i < LENGTH(both); i++) {
		const uint64_t ns = number_or(table, both[i], "busy_ns", UINT64_MAX);
		const uint64_t least_ns = number_or(table, both[i], "busy_low_ns", ns);

		known &= ns != UINT64_MAX;
		commands += number_or(table, both[i], "commands", 0);
		busy_ns = MIN(busy_ns + ns, window_ns);
		low_ns = MAX(low_ns, least_ns);
		high_ns += number_or(table, both[i], "busy_high_ns", ns);
	}
	set(table, sum, "commands", true, commands);
	set(table, sum, "busy_ns", known, busy_ns);
	set(table, sum, "idle_ns", known, window_ns - busy_ns);
	set(table, sum, "busy_low_ns", known, low_ns);
	set(table, sum, "busy_high_ns", known, MIN(high_ns, window_ns));
	set(table, sum, "peak_concurrency", false, 0);
	set(table, sum, "estimate", true, true);
	join_ranks(table, sum, row);
}

void combine_idle(struct merged_table *table, struct gpuprof_cell *sum,
		  const struct gpuprof_cell *row)
{
	for (size_t i = 0; i < table->columns.count; i++)
		sum[i].present &= table->columns.at[i].type != GPUPROF_TYPE_NS;
}
