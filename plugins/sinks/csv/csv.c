/* One table as RFC 4180 CSV. What was not measured is an empty cell. */
#include "host/buffer.h"
#include "host/tables.h"
#include "host/utf8.h"

#include <errno.h>
#include <string.h>

struct csv {
	FILE *out;
	struct buffer line;
	const struct gpuprof_table *table;
	bool terminal;
};

static void put_characters(struct csv *csv, const char *text)
{
	for (size_t length = 0; *text; text += length ? length : 1) {
		length = utf8_length(text);
		if (!length || (csv->terminal && utf8_is_control(text))) {
			buffer_add(&csv->line, REPLACEMENT_CHARACTER);
			continue;
		}
		if (*text == '"')
			buffer_add(&csv->line, "\"");
		buffer_bytes(&csv->line, text, length);
	}
}

/* Past white space, ASCII's or Unicode's, which a spreadsheet may trim. */
static const char *past_blanks(const char *text)
{
	static const char wide[] = "\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007"
				   "\u2008\u2009\u200a\u200b\u2028\u2029\u202f\u205f\u3000\ufeff";

	for (;;) {
		text += strspn(text, " \t\n\v\f\r");

		const size_t length = *text & 0x80 ? utf8_length(text) : 0;

		if (!length || !memmem(wide, sizeof(wide), text, length))
			return text;
		text += length;
	}
}

/* Would a spreadsheet run the cell as a formula? */
static bool is_formula(const char *const *words)
{
	if (*words && (**words == '\t' || **words == '\r'))
		return true;
	while (*words && !*past_blanks(*words))
		words++;
	return *words && strchr("=+-@", *past_blanks(*words));
}

/* Joins the words with spaces, in one cell. */
static void put_words(struct csv *csv, const char *const *words)
{
	bool quoted = false;

	for (size_t i = 0; words[i]; i++)
		quoted |= strpbrk(words[i], ",\"\r\n") != NULL;
	if (quoted)
		buffer_add(&csv->line, "\"");
	if (is_formula(words))
		buffer_add(&csv->line, "'");
	for (size_t i = 0; words[i]; i++) {
		if (i)
			buffer_add(&csv->line, " ");
		put_characters(csv, words[i]);
	}
	if (quoted)
		buffer_add(&csv->line, "\"");
}

static void put_cell(struct csv *csv, uint32_t type, const struct gpuprof_cell *cell)
{
	if (type == GPUPROF_TYPE_BOOL)
		buffer_add(&csv->line, cell->as.integer ? "true" : "false");
	else if (GPUPROF_BASE_TYPE(type) == GPUPROF_TYPE_INTEGER)
		buffer_integer(&csv->line, cell->as.integer);
	else if (GPUPROF_BASE_TYPE(type) == GPUPROF_TYPE_REAL)
		buffer_real(&csv->line, cell->as.real);
	else if (GPUPROF_BASE_TYPE(type) == GPUPROF_TYPE_LIST)
		put_words(csv, cell->as.list);
	else if (GPUPROF_BASE_TYPE(type) == GPUPROF_TYPE_TEXT)
		put_words(csv, (const char *const[]){cell->as.text, NULL});
}

static int put_row(void *context, const struct gpuprof_cell *row)
{
	struct csv *csv = context;

	for (size_t i = 0; i < csv->table->column_count; i++) {
		if (i)
			buffer_add(&csv->line, ",");
		if (row[i].present)
			put_cell(csv, csv->table->columns[i].type, &row[i]);
	}
	buffer_add(&csv->line, "\r\n");
	return buffer_write(&csv->line, csv->out);
}

static int write_csv(const struct gpuprof_host *host, const struct gpuprof_report *report)
{
	/* In a diff, the changes take the place of the tally. */
	const char *chosen = host->text(host, "table");
	const char *name = report_is_diff(report) && strcmp(chosen, "tally") == 0 ? "diff" : chosen;
	struct csv csv = {
		report->out, {0}, report->table(report, name), report->terminal_width > 0};

	if (!csv.table)
		return host->fail(host, ENOENT, "this report has no table '%s'", name);
	for (size_t i = 0; i < csv.table->column_count; i++) {
		if (i)
			buffer_add(&csv.line, ",");
		put_words(&csv, (const char *const[]){csv.table->columns[i].name, NULL});
	}
	buffer_add(&csv.line, "\r\n");

	int status = buffer_write(&csv.line, csv.out);

	if (!status)
		status = report->rows(report, csv.table, put_row, &csv);
	vec_free(&csv.line);
	return status;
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
