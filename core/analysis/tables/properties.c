/* The properties that the backends gave their devices. */
#include "analysis/tables/tables.h"

static const struct gpuprof_column columns[] = {
	{"device", GPUPROF_TYPE_TEXT},	 {"host", GPUPROF_TYPE_TEXT},
	{"key", GPUPROF_TYPE_TEXT},	 {"property", GPUPROF_TYPE_TEXT},
	{"value", GPUPROF_TYPE_INTEGER},
};

static int rows(const struct analysis *analysis, void *state, gpuprof_row_fn each, void *context)
{
	int status = 0;

	vec_each (item, &analysis->pipeline->source->catalog.devices.values) {
		const struct gpuprof_device *device = *item;

		for (uint32_t i = 0; i < device->property_count && !status; i++) {
			const struct gpuprof_attribute *property = &device->properties[i];
			const struct gpuprof_cell cells[LENGTH(columns)] = {
				cell_text(device->name),
				cell_text(device->host),
				cell_text(device->key),
				cell_text(property->key),
				cell_if(property->as.uint <= INT64_MAX, property->as.uint),
			};

			status = each(context, cells);
		}
	}
	return status;
}

static const struct table tables[] = {
	TABLE("device_properties", "Properties of devices", GPUPROF_TABLE_REFERENCE, columns, rows),
};

const struct analyser property_analyser = {TABLES(tables)};
