/* CUPTI's activities: calls, kernels, copies, fills and whole graphs. */
#include "../common/gpu.h"
#include "host/buffer.h"
#include "nsys.h"

#include <gpuprof/vocabulary.h>
#include <inttypes.h>
#include <stdio.h>

/* CUDA's answer to a query while the work runs, which is no failure. */
#define NOT_READY 600

/* The values of ENUM_CUDA_MEM_KIND, and of ENUM_CUDA_MEMCPY_OPER. */
enum {
	MEMORY_PAGEABLE = 0,
	MEMORY_PINNED = 1
};
enum {
	HTOD = 1,
	DTOH = 2,
	HTOA = 3,
	ATOH = 4,
	HTOH = 9,
	UVM_HTOD = 11,
	UVM_DTOH = 12,
	UVM_DTOD = 13
};

/* Of ENUM_CUDA_UNIF_MEM_MIGRATION. */
enum {
	USER_PREFETCH = 1,
	EVICTION = 4
};

static void add_column(struct draft *draft, const char *key, const struct row *row,
		       const char *column)
{
	const int64_t value = row_number(row, column, -1);

	if (value >= 0)
		draft_number(draft, key, (uint64_t)value);
}

static void begin_linked(struct nsys *nsys, const struct row *row)
{
	const int64_t correlation = row_number(row, "correlationId", 0);

	draft_begin(&nsys->draft);
	nsys->draft.event.correlation = (uint64_t)MAX(correlation, 0);
}

static int read_call(struct nsys *nsys, struct row *row)
{
	const int64_t id = row_number(row, "nameId", -1),
		      result = row_number(row, "returnValue", 0);
	bool added = false;
	struct meaning *meaning = meanings_get(&nsys->calls, &id, sizeof(id), &added);
	char status[48];

	if (added) {
		const char *name = row_string(nsys, row, "nameId");

		meaning->label = gpu_call_label(nsys->import, name ? name : "");
	}
	begin_linked(nsys, row);
	nsys->draft.event.label = meaning->label;
	if (result && result != NOT_READY) {
		snprintf(status, sizeof(status), "cudaError %" PRId64, result);
		nsys->draft.event.status = status;
	}

	const int outcome =
		nsys_write(nsys, row, target_thread(nsys, row_number(row, "globalTid", 0)));

	nsys->draft.event.status = NULL;
	return outcome;
}

/* In older exports only a node's id names its graph, in its upper half. */
static int write_command(struct nsys *nsys, const struct row *row)
{
	const int64_t graph = row_number(row, "graphId", row_number(row, "graphNodeId", 0) >> 32);

	if (graph > 0)
		draft_number(&nsys->draft, GPUPROF_COMMAND_GRAPH, (uint64_t)graph);
	return nsys_write(nsys, row, target_queue(nsys, row));
}

/* NVIDIA's demangler spells these its own way. With GCC's, names match those of other tools. */
static uint32_t kernel_label(const struct gpuprof_import *import, const char *name)
{
	static const char *const spellings[][2] = {
		{"<unnamed>::", ""},	       {"(bool)0", "false"},
		{"(bool)1", "true"},	       {"(int)", ""},
		{"[lambda", "{lambda"},	       {" (instance ", "#"},
		{"operator ()", "operator()"},
	};
	struct buffer plain = {0};

	while (*name) {
		const char *rest = NULL;
		size_t i = 0;

		while (i < LENGTH(spellings) && !(rest = after_prefix(name, spellings[i][0])))
			i++;
		if (!rest) {
			buffer_bytes(&plain, name++, 1);
			continue;
		}

		const size_t digits = strspn(rest, "0123456789");

		buffer_add(&plain, spellings[i][1]);
		name = rest;
		if (*spellings[i][1] == '#' && after_prefix(rest + digits, ")]")) {
			buffer_format(&plain, "%.*s}", (int)digits, rest);
			name += digits + strlen(")]");
		}
	}

	const uint32_t label = gpu_kernel_label(import, buffer_take(&plain));

	vec_free(&plain);
	return label;
}

static int read_kernel(struct nsys *nsys, struct row *row)
{
	static const char *const columns[][2] = {
		{GPUPROF_LAUNCH_GRID "x", "gridX"},
		{GPUPROF_LAUNCH_GRID "y", "gridY"},
		{GPUPROF_LAUNCH_GRID "z", "gridZ"},
		{GPUPROF_LAUNCH_BLOCK "x", "blockX"},
		{GPUPROF_LAUNCH_BLOCK "y", "blockY"},
		{GPUPROF_LAUNCH_BLOCK "z", "blockZ"},
		{GPUPROF_LAUNCH_REGISTERS, "registersPerThread"},
		{GPUPROF_LAUNCH_CARVEOUT, "sharedMemoryRequestedPercentage"},
	};
	const int64_t fixed = row_number(row, "staticSharedMemory", -1);
	const int64_t dynamic = row_number(row, "dynamicSharedMemory", -1);
	const char *name = row_string(nsys, row, "demangledName");
	struct draft *draft = &nsys->draft;
	bool added = false;

	if (!name)
		name = row_string(nsys, row, "shortName");
	if (!name)
		name = "";

	struct meaning *meaning = meanings_get(&nsys->kernels, name, strlen(name), &added);

	if (added)
		meaning->label = kernel_label(nsys->import, name);
	begin_linked(nsys, row);
	draft->event.label = meaning->label;
	for (size_t i = 0; i < LENGTH(columns); i++)
		add_column(draft, columns[i][0], row, columns[i][1]);
	if (fixed >= 0 && dynamic >= 0)
		draft_number(draft, GPUPROF_LAUNCH_SHARED, (uint64_t)fixed + (uint64_t)dynamic);
	draft_text(draft, GPUPROF_LAUNCH_SYMBOL, *name ? name : NULL);
	return write_command(nsys, row);
}

static void begin_transfer(struct nsys *nsys, const struct row *row, const char *category,
			   const char *name)
{
	const int64_t bytes = row_number(row, "bytes", 0);

	begin_linked(nsys, row);
	nsys->draft.event.label = nsys->import->label(nsys->import, category, name, 0);
	nsys->draft.event.treatment = GPUPROF_EVENT_AS_CALLED;
	nsys->draft.event.bytes = (uint64_t)MAX(bytes, 0);
}

static const char *direction_of(int64_t kind)
{
	if (kind == HTOD || kind == HTOA || kind == UVM_HTOD)
		return GPUPROF_CATEGORY_H2D;
	if (kind == DTOH || kind == ATOH || kind == UVM_DTOH)
		return GPUPROF_CATEGORY_D2H;
	return kind == HTOH ? "h2h" : GPUPROF_CATEGORY_D2D;
}

/* The driver moves pages of managed memory by itself, so that is no command. */
static int read_migration(struct nsys *nsys, const struct row *row, const char *direction)
{
	const int64_t cause = row_number(row, "migrationCause", 0);

	begin_transfer(nsys, row, direction, GPUPROF_MIGRATION);
	nsys->draft.event.treatment = 0;
	nsys->draft.event.flags = GPUPROF_STATE;
	draft_text(&nsys->draft, GPUPROF_MIGRATION_CAUSE,
		   cause == USER_PREFETCH ? GPUPROF_MIGRATION_PREFETCH
		   : cause == EVICTION	  ? GPUPROF_MIGRATION_EVICTION
					  : GPUPROF_MIGRATION_FAULT);
	return nsys_write(nsys, row, target_queue(nsys, row));
}

static int read_copy(struct nsys *nsys, struct row *row)
{
	const int64_t kind = row_number(row, "copyKind", 0);
	const int64_t from = row_number(row, "srcKind", -1), to = row_number(row, "dstKind", -1);

	if (kind >= UVM_HTOD && kind <= UVM_DTOD)
		return read_migration(nsys, row, direction_of(kind));
	begin_transfer(nsys, row, direction_of(kind), "memcpy");
	if (from == MEMORY_PAGEABLE || to == MEMORY_PAGEABLE)
		draft_text(&nsys->draft, GPUPROF_TRANSFER_HOST_MEMORY, "pageable");
	else if (from == MEMORY_PINNED || to == MEMORY_PINNED)
		draft_text(&nsys->draft, GPUPROF_TRANSFER_HOST_MEMORY, "pinned");
	return write_command(nsys, row);
}

static int read_fill(struct nsys *nsys, struct row *row)
{
	begin_transfer(nsys, row, "fill", "memset");
	return write_command(nsys, row);
}

/* By default, nsys times a graph as a whole. */
static int read_graph(struct nsys *nsys, struct row *row)
{
	char name[32];

	snprintf(name, sizeof(name), "graph %" PRId64, row_number(row, "graphId", 0));
	begin_linked(nsys, row);
	nsys->draft.event.label =
		nsys->import->label(nsys->import, GPUPROF_CATEGORY_KERNEL, name, 0);
	if (!nsys->has_whole_graphs)
		nsys->import->warn(
			nsys->import,
			"each CUDA graph counts as one kernel; to see inside, profile with "
			"--cuda-graph-trace=node");
	nsys->has_whole_graphs = true;
	return write_command(nsys, row);
}

int activities_read(struct nsys *nsys)
{
	static const struct table_reader readers[] = {
		{"CUPTI_ACTIVITY_KIND_RUNTIME", read_call},
		{"CUPTI_ACTIVITY_KIND_DRIVER", read_call},
		{"CUPTI_ACTIVITY_KIND_KERNEL", read_kernel},
		{"CUPTI_ACTIVITY_KIND_MEMCPY", read_copy},
		{"CUPTI_ACTIVITY_KIND_MEMSET", read_fill},
		{"CUPTI_ACTIVITY_KIND_GRAPH_TRACE", read_graph},
	};

	return nsys_read(nsys, readers, LENGTH(readers));
}
