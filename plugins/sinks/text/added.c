/* The tables that analysers add, which this sink knows nothing of. */
#include "page.h"

#define FIRST_COLUMN_WIDTH 24
#define NUMBER_WIDTH 10
#define TEXT_WIDTH 24

static struct section from_headings(const struct gpuprof_table *table)
{
	struct section section = {table->name};

	for (size_t i = 0; i < MIN(table->heading_count, GRID_COLUMNS); i++) {
		const struct gpuprof_heading *heading = &table->headings[i];

		section.fields[i] = (struct field){heading->text, heading->column,
						   heading->sparse ? SHOW_IF_ANY : SHOW};
	}
	return section;
}

/* The title heads the first column, and as many of the others follow as fit. */
static struct section from_columns(const struct gpuprof_table *table, size_t room)
{
	struct section section = {
		table->name, {{table->title, table->columns[0].name, SHOW}}, .widest = TEXT_WIDTH};
	size_t used = FIRST_COLUMN_WIDTH;

	for (size_t i = 1; i < MIN(table->column_count, GRID_COLUMNS); i++) {
		const struct gpuprof_column *column = &table->columns[i];
		const bool wordy = GPUPROF_BASE_TYPE(column->type) <= GPUPROF_TYPE_LIST;

		used += 2 + MAX(strlen(column->name), wordy ? TEXT_WIDTH : NUMBER_WIDTH);
		if (used > room)
			break;
		section.fields[i] = (struct field){column->name, column->name, SHOW};
	}
	return section;
}

int print_added_tables(struct page *page, bool of_code)
{
	bool after_code = false;
	int status = 0;

	for (const struct gpuprof_table *const *item = page->report->tables; *item && !status;
	     item++) {
		const struct gpuprof_table *table = *item;
		const size_t usual = of_code ? page->layout.lines : page->layout.rows;
		const size_t rows =
			table->flags & GPUPROF_TABLE_MINOR ? page->layout.minor_rows : usual;

		if (!(table->flags & GPUPROF_TABLE_ADDED))
			after_code = strcmp(table->name, "code") == 0;
		if (!(table->flags & GPUPROF_TABLE_ADDED) ||
		    (table->flags & GPUPROF_TABLE_REFERENCE) || after_code != of_code || !rows)
			continue;

		const struct section section = table->heading_count
						       ? from_headings(table)
						       : from_columns(table, page->screen.width);

		status = page_section(page, &section, rows);
	}
	return status;
}
