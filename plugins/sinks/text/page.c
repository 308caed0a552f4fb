/* Lays out the sections and paragraphs of the text report. */
#include "page.h"

#include <stdarg.h>
#include <string.h>

const char page_passed_over[] = "";

static int visit_row(void *context, const struct gpuprof_cell *row)
{
	struct page *page = context;

	page->row = row;
	return page->visit(page);
}

int page_read(struct page *page, const char *table, int (*visit)(struct page *page))
{
	page->table = page->report->table(page->report, table);
	page->visit = visit;
	page->seen = 0;
	return page->table ? page->report->rows(page->report, page->table, visit_row, page) : 0;
}

static int stop(struct page *page)
{
	return 1;
}

bool page_has_rows(struct page page, const char *table)
{
	return page_read(&page, table, stop) == 1;
}

static const struct gpuprof_cell *find(const struct page *page, const char *column, uint32_t *type)
{
	static const struct gpuprof_cell absent;
	const size_t index = table_column(page->table, column);
	const bool found = index < page->table->column_count;

	*type = found ? page->table->columns[index].type : GPUPROF_TYPE_TEXT;
	return found ? &page->row[index] : &absent;
}

const struct gpuprof_cell *page_cell(const struct page *page, const char *column)
{
	uint32_t type = 0;

	return find(page, column, &type);
}

int64_t page_number(const struct page *page, const char *column)
{
	const struct gpuprof_cell *cell = page_cell(page, column);

	return cell->present ? cell->as.integer : 0;
}

const char *page_text(const struct page *page, const char *column)
{
	const struct gpuprof_cell *cell = page_cell(page, column);

	return cell->present ? cell->as.text : "";
}

/* In a row of estimates, a time that has an interval is exact where that is absent. */
static bool is_estimate(const struct page *page, const char *column)
{
	const struct gpuprof_cell *estimate = page_cell(page, "estimate");
	char low[64];
	uint32_t type = 0;

	snprintf(low, sizeof(low), "%.*s_low_ns", (int)(strlen(column) - strlen("_ns")), column);
	return estimate->present && estimate->as.integer && strcmp(column, "host_ns") != 0 &&
	       (find(page, low, &type)->present || type != GPUPROF_TYPE_NS);
}

static bool is_estimated_count(const struct page *page, const char *column)
{
	return (strcmp(column, "count") == 0 || strcmp(column, "bytes") == 0) &&
	       page_cell(page, "count_low")->present;
}

struct words page_shown(const struct page *page, const char *column)
{
	uint32_t type = 0;
	const struct gpuprof_cell *cell = find(page, column, &type);
	struct words words = {""};

	if (cell->present && (type == GPUPROF_TYPE_NS ? is_estimate(page, column)
						      : is_estimated_count(page, column)))
		readable_append(&words, "~");
	readable_append(&words, readable_cell(type, cell).text);
	return words;
}

/* A text is kept whole, since two may differ only past what struct words holds. */
static const char *whole_text(const struct page *page, const char *column,
			      const struct words *shown)
{
	uint32_t type = 0;
	const struct gpuprof_cell *cell = find(page, column, &type);

	return cell->present && type == GPUPROF_TYPE_TEXT ? cell->as.text : shown->text;
}

static void add_field(struct page *page, const struct field *field)
{
	uint32_t type = 0;
	const struct gpuprof_cell *found = find(page, field->column, &type);
	const bool blank = !found->present || (type != GPUPROF_TYPE_TEXT && !found->as.integer);
	struct words words = {""};

	page->grid.left[field - page->section->fields] =
		GPUPROF_BASE_TYPE(type) <= GPUPROF_TYPE_LIST;
	if (field->make)
		words = field->make(page, field->column);
	else if (field->how == SHOW_SHARE)
		words = readable_share(found, page->window_ns);
	else if (field->how == SHOW_CHANGE && !blank)
		snprintf(words.text, sizeof(words.text), "%+.1f%%", 100 * found->as.real);
	else if (field->how == SHOW || !blank)
		words = page_shown(page, field->column);
	grid_add(&page->grid, field->make ? words.text : whole_text(page, field->column, &words));
}

static int add_row(struct page *page)
{
	const struct section *section = page->section;
	const struct words first = page_shown(page, section->fields[0].column);
	const char *whole = whole_text(page, section->fields[0].column, &first);
	const char *name = section->name ? section->name(page, whole) : whole;

	page->seen += name != NULL;
	if (!name || name == page_passed_over || page->grid.rows.count > page->most)
		return 0;
	grid_row(&page->grid);
	grid_add(&page->grid, name);
	for (size_t i = 1; i < GRID_COLUMNS && section->fields[i].column; i++)
		add_field(page, &section->fields[i]);
	return 0;
}

int page_section(struct page *page, const struct section *section, size_t most)
{
	page->section = section;
	page->most = most;
	page->grid = (struct grid){
		.left[0] = true, .source = section->source, .widest = section->widest};
	grid_row(&page->grid);
	for (size_t i = 0; i < GRID_COLUMNS && section->fields[i].column; i++) {
		struct words heading = {""};

		readable_append(&heading, section->fields[i].heading);
		grid_add(&page->grid, heading.text);
		page->grid.optional = section->last_optional ? i : 0;
	}

	const int status = page_read(page, section->table, add_row);
	const size_t shown = page->grid.rows.count - 1;

	grid_print(&page->grid, &page->screen);
	if (shown && page->seen > shown)
		fprintf(page->screen.out, "%s... and %zu more (-f csv --table %s)%s\n",
			page->screen.dim, page->seen - shown, section->table, page->screen.plain);
	return status;
}

void page_paragraph(const struct page *page, const char *style, const char *lead,
		    const char *format, ...)
{
	const struct screen *screen = &page->screen;
	struct words raw, text = {""};
	size_t used = readable_width(lead);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(raw.text, sizeof(raw.text), format, arguments);
	va_end(arguments);
	readable_append(&text, raw.text);
	fprintf(screen->out, "%s%s%s", style, lead, *style ? screen->plain : "");
	for (char *rest = *text.text ? text.text : NULL; rest;) {
		const char *word = strsep(&rest, " ");

		if (used + 1 + readable_width(word) > screen->width) {
			fputs("\n ", screen->out);
			used = 1;
		}
		fprintf(screen->out, " %s", word);
		used += 1 + readable_width(word);
	}
	putc('\n', screen->out);
}
