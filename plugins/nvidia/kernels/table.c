/* The table `kernels`. */
#include "host/tables.h"
#include "kernels.h"

static const struct gpuprof_column columns[] = {
	{"name", GPUPROF_TYPE_TEXT},
	{"occupancy", GPUPROF_TYPE_SHARE},
	{"limited_by", GPUPROF_TYPE_TEXT},
	{"waves", GPUPROF_TYPE_REAL},
	{"bound", GPUPROF_TYPE_TEXT},
	{"share_of_peak", GPUPROF_TYPE_SHARE},
	{"share_error", GPUPROF_TYPE_SHARE},
	{"busiest", GPUPROF_TYPE_TEXT},
	{"count", GPUPROF_TYPE_COUNT},
	{"total_ns", GPUPROF_TYPE_NS},
	{"block_threads", GPUPROF_TYPE_COUNT},
	{"registers", GPUPROF_TYPE_COUNT},
	{"shared_bytes", GPUPROF_TYPE_BYTES},
	{"shared_carveout", GPUPROF_TYPE_INTEGER},
	{"blocks_per_unit", GPUPROF_TYPE_COUNT},
	{"device", GPUPROF_TYPE_TEXT},
	{"key", GPUPROF_TYPE_TEXT},
};

static const struct gpuprof_heading headings[] = {
	{"name", "Kernel"},
	{"total_ns", "Time"},
	{"occupancy", "Occupancy"},
	{"limited_by", "Limited by", true},
	{"waves", "Waves", true},
	{"bound", "Bound", true},
	{"share_of_peak", "Of peak", true},
};

const struct gpuprof_table kernels_table = {
	.size = sizeof(kernels_table),
	.flags = GPUPROF_TABLE_MINOR,
	.name = "kernels",
	.title = "Kernels",
	.columns = columns,
	.column_count = LENGTH(columns),
	.headings = headings,
	.heading_count = LENGTH(headings),
};

static struct gpuprof_cell cell_need(uint32_t value)
{
	return cell_if(value != UNKNOWN, value);
}

static void add_row(const struct gpuprof_analysis *analysis, const struct kernel *kernel)
{
	static const char *const limits[LIMITS] = {"warps", "blocks", "registers", "shared_memory"};
	static const char *const bounds[] = {NULL, "memory", "compute", "latency"};
	const struct occupancy *occupancy = &kernel->occupancy;
	const struct block_needs *needs = &kernel->key.needs;
	const struct load *load = &kernel->load;
	const double wave = (double)occupancy->blocks * occupancy->units;
	const struct gpuprof_cell cells[LENGTH(columns)] = {
		cell_text(kernel->key.label->name),
		cell_real(occupancy->blocks ? occupancy->share : NAN),
		cell_text(occupancy->blocks ? limits[occupancy->limit] : NULL),
		cell_real(kernel->block_ns ? kernel->block_ns / (double)kernel->total_ns / wave
					   : NAN),
		cell_text(bounds[load->bound]),
		cell_real(load->bound ? load->share : NAN),
		cell_real(load->bound ? load->error : NAN),
		cell_text(load->bound ? load->busiest : NULL),
		cell_number(kernel->count),
		cell_number((uint64_t)kernel->total_ns),
		cell_need(needs->threads),
		cell_need(needs->registers),
		cell_need(needs->shared_bytes),
		cell_need(needs->carveout),
		cell_if(occupancy->blocks, occupancy->blocks),
		cell_text(kernel->key.device->name),
		cell_text(kernel->key.device->key),
	};

	analysis->add_row(analysis, &kernels_table, cells);
}

void kernels_add_rows(const struct kernels *kernels, const struct gpuprof_analysis *analysis)
{
	kernel_vec sorted = kernels_by_time(kernels);

	vec_each (kernel, &sorted) {
		if ((*kernel)->occupancy.blocks || (*kernel)->load.bound)
			add_row(analysis, *kernel);
	}
	vec_free(&sorted);
}
