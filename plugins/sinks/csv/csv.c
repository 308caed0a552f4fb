/* One table as RFC 4180 CSV. What was not measured is an empty cell. */
#include "host/utf8.h"

#include <errno.h>
#include <string.h>

struct csv {
	FILE *out;
	const struct gpuprof_table *table;
	bool terminal;
};

static void put_characters(const struct csv *csv, const char *text)
{
	for (size_t length = 0; *text; text += length ? length : 1) {
		length = utf8_length(text);
		if (!length || (csv->terminal && utf8_is_control(text))) {
			fputs_unlocked(REPLACEMENT_CHARACTER, csv->out);
			continue;
		}
		if (*text == '"')
			putc_unlocked('"', csv->out);
		for (size_t i = 0; i < length; i++)
			putc_unlocked(text[i], csv->out);
	}
}

/* Joins the words with spaces, in one cell. */
static void put_words(const struct csv *csv, const char *const *words)
{
	bool quoted = false;

	for (size_t i = 0; words[i]; i++)
		quoted |= strpbrk(words[i], ",\"\r\n") != NULL;
	if (quoted)
		putc_unlocked('"', csv->out);
	/* A spreadsheet would run it as a formula. */
	if (words[0] && words[0][0] && strchr("=+-@\t\r", words[0][0]))
		putc_unlocked('\'', csv->out);
	for (size_t i = 0; words[i]; i++) {
		if (i)
			putc_unlocked(' ', csv->out);
		put_characters(csv, words[i]);
	}
	if (quoted)
		putc_unlocked('"', csv->out);
}

static void put_cell(const struct csv *csv, uint32_t type, const struct gpuprof_cell *cell)
{
	if (type == GPUPROF_TYPE_BOOL)
		fputs(cell->as.integer ? "true" : "false", csv->out);
	else if (GPUPROF_BASE_TYPE(type) == GPUPROF_TYPE_INTEGER)
		put_integer(csv->out, cell->as.integer);
	else if (GPUPROF_BASE_TYPE(type) == GPUPROF_TYPE_REAL)
		put_real(csv->out, cell->as.real);
	else if (GPUPROF_BASE_TYPE(type) == GPUPROF_TYPE_LIST)
		put_words(csv, cell->as.list);
	else if (GPUPROF_BASE_TYPE(type) == GPUPROF_TYPE_TEXT)
		put_words(csv, (const char *const[]){cell->as.text, NULL});
}

static int put_row(void *context, const struct gpuprof_cell *row)
{
	const struct csv *csv = context;

	for (size_t i = 0; i < csv->table->column_count; i++) {
		if (i)
			putc_unlocked(',', csv->out);
		if (row[i].present)
			put_cell(csv, csv->table->columns[i].type, &row[i]);
	}
	fputs_unlocked("\r\n", csv->out);
	return stream_status(csv->out);
}

static int write_csv(const struct gpuprof_host *host, const struct gpuprof_report *report)
{
	/* In a diff, the changes take the place of the tally. */
	const char *chosen = host->text(host, "table");
	const char *name = is_diff(report) && strcmp(chosen, "tally") == 0 ? "diff" : chosen;
	struct csv csv = {report->out, report->table(report, name), report->terminal_width > 0};

	if (!csv.table)
		return host->fail(host, ENOENT, "this report has no table '%s'", name);
	for (size_t i = 0; i < csv.table->column_count; i++) {
		if (i)
			putc_unlocked(',', csv.out);
		put_words(&csv, (const char *const[]){csv.table->columns[i].name, NULL});
	}
	fputs("\r\n", csv.out);
	return report->rows(report, csv.table, put_row, &csv);
}

static const struct gpuprof_option options[] = {
	{"table", GPUPROF_OPTION_TABLE, "tally", "the table to write (--table)", NULL},
};

static const char *const extensions[] = {".csv", NULL};
static const struct gpuprof_sink sink = {sizeof(sink), write_csv, .extensions = extensions};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,
	.name = "csv",
	.summary = "one table, for spreadsheets and scripts",
	GPUPROF_OPTIONS(options),
	.sink = &sink,
};
