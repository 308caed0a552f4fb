/*
 * The messages, and every table that is not as long as the capture, as one object with a key for
 * each. A row is an object, or just its value if the table has one column. The tables
 * `iterations_NAME` are members of the object `iterations`.
 */
#include "host/utf8.h"

#include <string.h>

#define NESTED "iterations_"

struct json {
	FILE *out;
	const struct gpuprof_table *table;
	size_t rows;
};

/* Of the characters at `text` that are ASCII and need no escape. */
static size_t plain_length(const char *text)
{
	const uint8_t *at = (const uint8_t *)text;

	while (*at >= ' ' && *at < 0x7f && *at != '"' && *at != '\\')
		at++;
	return (size_t)(at - (const uint8_t *)text);
}

static void put_string(FILE *out, const char *text)
{
	putc_unlocked('"', out);
	for (size_t length = 0; *text; text += length ? length : 1) {
		length = plain_length(text);
		fwrite_unlocked(text, 1, length, out);
		if (length)
			continue;
		length = utf8_length(text);
		if (!length)
			fputs_unlocked(REPLACEMENT_CHARACTER, out);
		else if (utf8_is_control(text))
			fprintf(out, "\\u%04x", (uint8_t)text[length - 1]);
		else if (*text == '"' || *text == '\\')
			fprintf(out, "\\%c", *text);
		else
			fwrite_unlocked(text, 1, length, out);
	}
	putc_unlocked('"', out);
}

static void put_list(FILE *out, const char *const *list)
{
	putc_unlocked('[', out);
	for (size_t i = 0; list[i]; i++) {
		fputs_unlocked(i ? ", " : "", out);
		put_string(out, list[i]);
	}
	putc_unlocked(']', out);
}

static void put_cell(FILE *out, uint32_t type, const struct gpuprof_cell *cell)
{
	if (!cell->present || GPUPROF_BASE_TYPE(type) > GPUPROF_TYPE_INTEGER)
		fputs_unlocked("null", out);
	else if (type == GPUPROF_TYPE_BOOL)
		fputs_unlocked(cell->as.integer ? "true" : "false", out);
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
		fputs_unlocked(json->rows ? ",\n    " : "[\n    ", json->out);
	json->rows++;
	for (size_t i = 0; i < table->column_count; i++) {
		if (object) {
			fputs_unlocked(i ? ", " : "{", json->out);
			put_string(json->out, table->columns[i].name);
			fputs_unlocked(": ", json->out);
		}
		put_cell(json->out, table->columns[i].type, &row[i]);
	}
	if (object && !(table->flags & GPUPROF_TABLE_SINGLE))
		putc_unlocked('}', json->out);
	return stream_status(json->out);
}

static bool is_nested(const struct gpuprof_table *table)
{
	return strncmp(table->name, NESTED, strlen(NESTED)) == 0;
}

static int stop(void *context, const struct gpuprof_cell *row)
{
	return 1;
}

/* Spares a pass over the records. */
static bool is_empty(const struct gpuprof_report *report, const struct gpuprof_table *table)
{
	const struct gpuprof_table *sites = report->table(report, "sites");

	return strcmp(table->name, "messages") == 0 && sites &&
	       !report->rows(report, sites, stop, NULL);
}

/* Leaves the object of a single row open. */
static int begin_table(const struct gpuprof_report *report, struct json *json)
{
	const struct gpuprof_table *table = json->table;

	fputs_unlocked(",\n  ", json->out);
	put_string(json->out, table->name + (is_nested(table) ? strlen(NESTED) : 0));
	fputs_unlocked(": ", json->out);

	const int status = is_empty(report, table) ? 0 : report->rows(report, table, put_row, json);

	if (table->flags & GPUPROF_TABLE_SINGLE)
		fputs_unlocked(json->rows ? "" : "null", json->out);
	else
		fputs_unlocked(json->rows ? "\n  ]" : "[]", json->out);
	return status;
}

static int put_table(const struct gpuprof_report *report, const struct gpuprof_table *table)
{
	struct json json = {report->out, table, 0};
	int status = begin_table(report, &json);

	if (!json.rows || !(table->flags & GPUPROF_TABLE_SINGLE) || table->column_count == 1)
		return status;
	for (const struct gpuprof_table *const *inner = report->tables; *inner && !status;
	     inner++) {
		if (is_nested(*inner) && strcmp(table->name, "iterations") == 0)
			status = begin_table(report, &(struct json){report->out, *inner, 0});
	}
	putc_unlocked('}', json.out);
	return status;
}

static bool is_wanted(const struct gpuprof_report *report, const struct gpuprof_table *table)
{
	if (is_diff(report))
		return strcmp(table->name, "comparison") == 0 || strcmp(table->name, "diff") == 0 ||
		       strcmp(table->name, "warnings") == 0;
	if (table->flags & GPUPROF_TABLE_PER_RECORD)
		return strcmp(table->name, "messages") == 0;
	return !is_nested(table);
}

static int write_json(const struct gpuprof_host *host, const struct gpuprof_report *report)
{
	int status = 0;

	fprintf(report->out, "{\n  \"schema\": %u", report->schema);
	for (const struct gpuprof_table *const *table = report->tables; *table && !status;
	     table++) {
		if (is_wanted(report, *table))
			status = put_table(report, *table);
	}
	fputs_unlocked("\n}\n", report->out);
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
