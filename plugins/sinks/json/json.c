/*
 * The messages, and every table that is not as long as the capture, as one object with a key for
 * each. A row is an object, or just its value if the table has one column. The tables
 * `iterations_NAME` are members of the object `iterations`.
 */
#include "host/buffer.h"
#include "host/tables.h"

#include <string.h>

#define NESTED "iterations_"

struct json {
	FILE *file;
	struct buffer *out;
	const struct gpuprof_table *table;
	size_t rows;
};

static void put_list(struct buffer *out, const char *const *list)
{
	buffer_add(out, "[");
	for (size_t i = 0; list[i]; i++) {
		buffer_add(out, i ? ", " : "");
		json_text(out, list[i]);
	}
	buffer_add(out, "]");
}

static void put_cell(struct buffer *out, uint32_t type, const struct gpuprof_cell *cell)
{
	if (!cell->present || GPUPROF_BASE_TYPE(type) > GPUPROF_TYPE_INTEGER)
		buffer_add(out, "null");
	else if (type == GPUPROF_TYPE_BOOL)
		buffer_add(out, cell->as.integer ? "true" : "false");
	else if (GPUPROF_BASE_TYPE(type) == GPUPROF_TYPE_INTEGER)
		buffer_integer(out, cell->as.integer);
	else if (GPUPROF_BASE_TYPE(type) == GPUPROF_TYPE_REAL)
		buffer_real(out, cell->as.real);
	else if (GPUPROF_BASE_TYPE(type) == GPUPROF_TYPE_LIST)
		put_list(out, cell->as.list);
	else
		json_text(out, cell->as.text);
}

static int put_row(void *context, const struct gpuprof_cell *row)
{
	struct json *json = context;
	const struct gpuprof_table *table = json->table;
	const bool object = table->column_count > 1;

	if (!(table->flags & GPUPROF_TABLE_SINGLE))
		buffer_add(json->out, json->rows ? ",\n    " : "[\n    ");
	json->rows++;
	for (size_t i = 0; i < table->column_count; i++) {
		if (object) {
			buffer_add(json->out, i ? ", " : "{");
			json_text(json->out, table->columns[i].name);
			buffer_add(json->out, ": ");
		}
		put_cell(json->out, table->columns[i].type, &row[i]);
	}
	if (object && !(table->flags & GPUPROF_TABLE_SINGLE))
		buffer_add(json->out, "}");
	return buffer_write(json->out, json->file);
}

static bool is_nested(const struct gpuprof_table *table)
{
	return strncmp(table->name, NESTED, strlen(NESTED)) == 0;
}

/* Leaves the object of a single row open. */
static int begin_table(const struct gpuprof_report *report, struct json *json)
{
	const struct gpuprof_table *table = json->table;

	buffer_add(json->out, ",\n  ");
	json_text(json->out, table->name + (is_nested(table) ? strlen(NESTED) : 0));
	buffer_add(json->out, ": ");

	const int status = report->rows(report, table, put_row, json);

	if (table->flags & GPUPROF_TABLE_SINGLE)
		buffer_add(json->out, json->rows ? "" : "null");
	else
		buffer_add(json->out, json->rows ? "\n  ]" : "[]");
	return status;
}

static int put_table(const struct gpuprof_report *report, const struct gpuprof_table *table,
		     struct buffer *out)
{
	struct json json = {report->out, out, table, 0};
	int status = begin_table(report, &json);

	if (!json.rows || !(table->flags & GPUPROF_TABLE_SINGLE) || table->column_count == 1)
		return status;
	for (const struct gpuprof_table *const *inner = report->tables; *inner && !status;
	     inner++) {
		if (is_nested(*inner) && strcmp(table->name, "iterations") == 0)
			status = begin_table(report, &(struct json){report->out, out, *inner, 0});
	}
	buffer_add(json.out, "}");
	return status;
}

static bool is_wanted(const struct gpuprof_report *report, const struct gpuprof_table *table)
{
	if (report_is_diff(report))
		return strcmp(table->name, "comparison") == 0 || strcmp(table->name, "diff") == 0 ||
		       strcmp(table->name, "diff_lines") == 0 ||
		       strcmp(table->name, "warnings") == 0;
	if (table->flags & GPUPROF_TABLE_PER_RECORD)
		return strcmp(table->name, "messages") == 0;
	return !is_nested(table);
}

static int write_json(const struct gpuprof_host *host, const struct gpuprof_report *report)
{
	struct buffer out = {0};
	int status = 0;

	buffer_format(&out, "{\n  \"schema\": %u", report->schema);
	for (const struct gpuprof_table *const *table = report->tables; *table && !status;
	     table++) {
		if (is_wanted(report, *table))
			status = put_table(report, *table, &out);
	}
	buffer_add(&out, "\n}\n");
	buffer_write(&out, report->out);
	vec_free(&out);
	return status;
}

static const char *const extensions[] = {".json", NULL};
static const struct gpuprof_sink sink = {sizeof(sink), write_json, .extensions = extensions};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,
	.name = "json",
	.summary = "the whole analysis, for programs",
	.sink = &sink,
};
