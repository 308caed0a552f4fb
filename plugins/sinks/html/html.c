/* One self-contained page: the files of page/, with the runs' tables and timelines as JSON. */
#include "../common/embedded.h"
#include "host/tables.h"
#include "timeline.h"

/* Of JSON. Past its own limit or the limit of all, a table is cut short, but not below the least.
 */
#define TABLE_BYTES (1200 << 10)
#define ALL_TABLES_BYTES (3 << 20)
#define LEAST_TABLE_BYTES (64 << 10)

struct listing {
	struct buffer *json;
	const struct gpuprof_table *table;
	size_t limit;
	size_t withheld; /* a column that is written as absent, or the number of columns */
	uint64_t left_out;
};

static void add_cell(struct buffer *json, const struct gpuprof_column *column,
		     const struct gpuprof_cell *cell)
{
	const uint32_t type = column->type;

	if (!cell->present || GPUPROF_BASE_TYPE(type) > GPUPROF_TYPE_INTEGER)
		buffer_add(json, "null");
	else if (GPUPROF_BASE_TYPE(type) == GPUPROF_TYPE_INTEGER)
		buffer_integer(json, cell->as.integer);
	else if (GPUPROF_BASE_TYPE(type) == GPUPROF_TYPE_REAL)
		buffer_real(json, cell->as.real);
	else if (GPUPROF_BASE_TYPE(type) == GPUPROF_TYPE_LIST)
		json_list(json, cell->as.list);
	else if (strcmp(column->name, "full_name") == 0 || strcmp(column->name, "symbol") == 0)
		json_start(json, cell->as.text, SYMBOL_BYTES);
	else
		json_start(json, cell->as.text, NAME_BYTES);
}

static int add_row(void *context, const struct gpuprof_cell *row)
{
	struct listing *listing = context;

	if (listing->json->count > listing->limit) {
		listing->left_out++;
		return 0;
	}
	json_comma(listing->json);
	buffer_add(listing->json, "[");
	for (size_t i = 0; i < listing->table->column_count; i++) {
		json_comma(listing->json);
		add_cell(listing->json, &listing->table->columns[i],
			 i == listing->withheld ? &(struct gpuprof_cell){0} : &row[i]);
	}
	buffer_add(listing->json, "]");
	return 0;
}

/* The column that quotes source code, or the number of columns. */
static size_t source_column(const struct gpuprof_table *table)
{
	const bool of_lines =
		strcmp(table->name, "code") == 0 || strcmp(table->name, "diff_lines") == 0;

	return table_column(table, of_lines ? "text" : "source");
}

static int add_table(struct page *page, const struct gpuprof_report *run,
		     const struct gpuprof_table *table, size_t limit)
{
	struct buffer *json = &page->json;
	struct listing listing = {json, table, MAX(limit, json->count + LEAST_TABLE_BYTES),
				  page->source == SOURCE_NO ? source_column(table)
							    : table->column_count};

	json_comma(json);
	buffer_add(json, "{\"name\":");
	json_text(json, table->name);
	buffer_add(json, ",\"title\":");
	json_text(json, table->title);
	buffer_add(json, ",\"columns\":[");
	for (size_t i = 0; i < table->column_count; i++) {
		json_comma(json);
		buffer_add(json, "[");
		json_text(json, table->columns[i].name);
		buffer_add(json, ",");
		buffer_unsigned(json, table->columns[i].type);
		buffer_add(json, "]");
	}
	buffer_add(json, "],\"rows\":[");

	const int status = run->rows(run, table, add_row, &listing);

	buffer_add(json, "],\"leftOut\":");
	buffer_unsigned(json, listing.left_out);
	buffer_add(json, "}");
	return status;
}

static int put_run(struct page *page, const struct gpuprof_report *run, uint64_t events)
{
	const uint32_t runs = page->runs;
	struct buffer *json = &page->json;
	int status = 0;

	buffer_add(json, "{\"tables\":[");
	for (const struct gpuprof_table *const *table = run->tables; *table && !status; table++) {
		if (!((*table)->flags & GPUPROF_TABLE_PER_RECORD))
			status = add_table(
				page, run, *table,
				MIN(json->count + TABLE_BYTES / runs, ALL_TABLES_BYTES / runs));
	}
	buffer_add(json, "],\"timeline\":");
	if (!status)
		status = timeline_write(page, run, events / runs);
	buffer_add(json, "}");
	return status ? status : page_flush(page);
}

/* Writes the markup up to `marker`, and moves past it. */
static void put_until(FILE *out, const char **markup, const char *marker)
{
	const char *found = strstr(*markup, marker);

	fwrite(*markup, 1, (size_t)(found - *markup), out);
	*markup = found + strlen(marker);
}

static int write_html(const struct gpuprof_host *host, const struct gpuprof_report *report)
{
	const struct gpuprof_report *baseline =
		GPUPROF_HAS(report, baseline) ? report->baseline : NULL;
	const uint64_t events = (uint64_t)host->number(host, "events");
	const char *markup = embedded_markup;
	struct page page = {report->out, baseline ? 2 : 1,
			    (enum source)host->number(host, "source")};
	int status = 0;

	put_until(page.out, &markup, "@STYLE@");
	fputs(embedded_style, page.out);
	put_until(page.out, &markup, "@RUNS@");
	fputs("[", page.out);
	if (baseline) {
		status = put_run(&page, baseline, events);
		fputs(",", page.out);
	}
	if (!status)
		status = put_run(&page, report, events);
	free(page.json.at);
	if (status)
		return status;
	fputs("]", page.out);
	put_until(page.out, &markup, "@SCRIPT@");
	fputs(embedded_script, page.out);
	fputs(markup, page.out);
	return 0;
}

static const struct gpuprof_option options[] = {
	{"events", GPUPROF_OPTION_NUMBER, "250000",
	 "how many events the page holds one by one; a larger capture is summarised", NULL},
	{"source", GPUPROF_OPTION_CHOICE, "around",
	 "your own source text in the page: the capture's lines and a few around them, only those "
	 "lines, or none",
	 (const char *const[]){"around", "lines", "no", NULL}},
};

static const struct gpuprof_sink sink = {
	.size = sizeof(sink),
	.write = write_html,
	.extensions = (const char *const[]){".html", ".htm", NULL},
	.flags = GPUPROF_SINK_NO_TERMINAL,
};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,
	.name = "html",
	.summary = "one page with the verdict, a timeline, a flame graph and the tally",
	GPUPROF_OPTIONS(options),
	.sink = &sink,
};
