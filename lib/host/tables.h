/* For sinks and analysers: finding columns and attributes by name, and making cells. */
#ifndef HOST_TABLES_H
#define HOST_TABLES_H

#include <gpuprof/sink.h>
#include <math.h>

#define TABLE_MOST_CHOSEN 8

/* The column's index, or the table's column_count if it has none of that name. */
size_t table_column(const struct gpuprof_table *table, const char *name);
/*
 * Gives `each` the named columns of every row. `columns` ends with NULL. A column that the table
 * lacks is absent, and a table that the report lacks has no rows.
 */
int table_read(const struct gpuprof_report *report, const char *table, const char *const *columns,
	       gpuprof_row_fn each, void *context);

struct table_reader {
	const char *table;
	gpuprof_row_fn each;
	const char *columns[TABLE_MOST_CHOSEN + 1];
};

/* table_read for each of those in turn, until one fails. */
int tables_read(const struct gpuprof_report *report, const struct table_reader *readers,
		size_t count, void *context);

/* NULL if the record has none of that key and type. */
const struct gpuprof_attribute *record_attribute(const struct gpuprof_record *record,
						 const char *key, uint32_t type);
/* The value of a device's property, or `absent`. It needs ABI 1.2. */
uint64_t device_property(const struct gpuprof_device *device, const char *name, uint64_t absent);

/* The share of its time that the cuts have left. */
static inline double record_part_in_cut(const struct gpuprof_record *record)
{
	return record->whole_ns > 0 ? (double)record->duration_ns / (double)record->whole_ns : 1;
}

static inline bool report_is_diff(const struct gpuprof_report *report)
{
	return GPUPROF_HAS(report, baseline) && report->baseline;
}

static inline struct gpuprof_cell cell_text(const char *text)
{
	return (struct gpuprof_cell){text != NULL, {.text = text}};
}

static inline struct gpuprof_cell cell_list(const char *const *list)
{
	return (struct gpuprof_cell){list != NULL, {.list = list}};
}

static inline struct gpuprof_cell cell_real(double value)
{
	return (struct gpuprof_cell){isfinite(value) != 0, {.real = value}};
}

static inline struct gpuprof_cell cell_if(bool present, uint64_t value)
{
	return (struct gpuprof_cell){present, {.integer = (int64_t)value}};
}

static inline struct gpuprof_cell cell_number(uint64_t value)
{
	return cell_if(true, value);
}

static inline struct gpuprof_cell cell_bandwidth(uint64_t bytes, uint64_t ns)
{
	return cell_real(bytes && ns ? (double)bytes * 1e9 / (double)ns : NAN);
}

#endif
