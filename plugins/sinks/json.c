/*
 * Every table that is not as long as the capture, as one object with a key for each.
 * A row is an object, or just its value if the table has one column.
 */
#include "common.h"

struct json {
	FILE *out;
	const struct gpuprof_table *table;
	size_t rows;
};

static void put_string(FILE *out, const char *text)
{
	putc('"', out);
	for (size_t length = 0; *text; text += length ? length : 1) {
		length = utf8_length(text);
		if (!length)
			fputs(REPLACEMENT_CHARACTER, out);
		else if (utf8_is_control(text))
			fprintf(out, "\\u%04x", (uint8_t)text[length - 1]);
		else if (*text == '"' || *text == '\\')
			fprintf(out, "\\%c", *text);
		else
			fwrite_unlocked(text, 1, length, out);
	}
	putc('"', out);
}

static void put_list(FILE *out, const char *const *list)
{
	putc('[', out);
	for (size_t i = 0; list[i]; i++) {
		fputs(i ? ", " : "", out);
		put_string(out, list[i]);
	}
	putc(']', out);
}

static void put_cell(FILE *out, uint32_t type, const struct gpuprof_cell *cell)
{
	if (!cell->present || GPUPROF_BASE_TYPE(type) > GPUPROF_TYPE_INTEGER)
		fputs("null", out);
	else if (type == GPUPROF_TYPE_BOOL)
		fputs(cell->as.integer ? "true" : "false", out);
	else if (GPUPROF_BASE_TYPE(type) == GPUPROF_TYPE_INTEGER)
		put_integer(out, cell->as.integer);
	else if (GPUPROF_BASE_TYPE(type) == GPUPROF_TYPE_REAL)
		put_real(out, cell->as.real);
	else if (GPUPROF_BASE_TYPE(type) == GPUPROF_TYPE_LIST)
		put_list(out, cell->as.list);
	else
		put_string(out, cell->as.text);
}

static int put_row(void *context, const struct gpuprof_cell *row)
{
	struct json *json = context;
	const struct gpuprof_table *table = json->table;
	const bool object = table->column_count > 1;

	if (!(table->flags & GPUPROF_TABLE_SINGLE))
		fputs(json->rows ? ",\n    " : "[\n    ", json->out);
	json->rows++;
	for (size_t i = 0; i < table->column_count; i++) {
		if (object) {
			fputs(i ? ", " : "{", json->out);
			put_string(json->out, table->columns[i].name);
			fputs(": ", json->out);
		}
		put_cell(json->out, table->columns[i].type, &row[i]);
	}
	if (object)
		putc('}', json->out);
	return stream_status(json->out);
}

static int put_table(const struct gpuprof_report *report, const struct gpuprof_table *table)
{
	struct json json = {report->out, table, 0};

	fputs(",\n  ", json.out);
	put_string(json.out, table->name);
	fputs(": ", json.out);

	const int status = report->rows(report, table, put_row, &json);

	if (table->flags & GPUPROF_TABLE_SINGLE)
		fputs(json.rows ? "" : "null", json.out);
	else
		fputs(json.rows ? "\n  ]" : "[]", json.out);
	return status;
}

static int write_json(const struct gpuprof_host *host, const struct gpuprof_report *report)
{
	int status = 0;

	fprintf(report->out, "{\n  \"schema\": %u", report->schema);
	for (const struct gpuprof_table *const *table = report->tables; *table && !status;
	     table++) {
		if (!((*table)->flags & GPUPROF_TABLE_PER_RECORD))
			status = put_table(report, *table);
	}
	fputs("\n}\n", report->out);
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
