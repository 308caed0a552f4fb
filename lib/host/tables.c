/* Looks columns and attributes up by name. */
#include "host/tables.h"

#include <string.h>

size_t table_column(const struct gpuprof_table *table, const char *name)
{
	size_t index = 0;

	while (index < table->column_count && strcmp(table->columns[index].name, name) != 0)
		index++;
	return index;
}

struct selection {
	size_t places[TABLE_MOST_CHOSEN]; /* each an index plus one, or 0 */
	gpuprof_row_fn each;
	void *context;
};

static int select_cells(void *context, const struct gpuprof_cell *row)
{
	const struct selection *selection = context;
	struct gpuprof_cell cells[TABLE_MOST_CHOSEN] = {0};

	for (size_t i = 0; i < TABLE_MOST_CHOSEN; i++) {
		if (selection->places[i] && row[selection->places[i] - 1].present)
			cells[i] = row[selection->places[i] - 1];
	}
	return selection->each(selection->context, cells);
}

int table_read(const struct gpuprof_report *report, const char *table, const char *const *columns,
	       gpuprof_row_fn each, void *context)
{
	const struct gpuprof_table *found = report->table(report, table);
	struct selection selection = {.each = each, .context = context};

	if (!found)
		return 0;
	for (size_t i = 0; i < TABLE_MOST_CHOSEN && columns[i]; i++) {
		const size_t index = table_column(found, columns[i]);

		selection.places[i] = index < found->column_count ? index + 1 : 0;
	}
	return report->rows(report, found, select_cells, &selection);
}

int tables_read(const struct gpuprof_report *report, const struct table_reader *readers,
		size_t count, void *context)
{
	int status = 0;

	for (size_t i = 0; i < count && !status; i++)
		status = table_read(report, readers[i].table, readers[i].columns, readers[i].each,
				    context);
	return status;
}

const struct gpuprof_attribute *record_attribute(const struct gpuprof_record *record,
						 const char *key, uint32_t type)
{
	for (uint32_t i = 0; i < record->attribute_count; i++) {
		if (record->attributes[i].type == type &&
		    strcmp(record->attributes[i].key, key) == 0)
			return &record->attributes[i];
	}
	return NULL;
}

uint64_t device_property(const struct gpuprof_device *device, const char *name, uint64_t absent)
{
	for (uint32_t i = 0; i < device->property_count; i++) {
		if (strcmp(device->properties[i].key, name) == 0)
			return device->properties[i].as.uint;
	}
	return absent;
}
