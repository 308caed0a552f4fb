/*
 * CUPTI's records of device work, as spans. They are read through the structs of CUDA 12.0, which
 * later releases have only added to.
 */
#include "guest/demangle.h"
#include "probe.h"

#include <gpuprof/vocabulary.h>
#include <string.h>

/* How far a device's time may lie outside the process's life, for CUPTI's mapping of the clock. */
#define SLACK_NS NS_PER_S

enum key {
	GRID_X,
	GRID_Y,
	GRID_Z,
	BLOCK_X,
	BLOCK_Y,
	BLOCK_Z,
	REGISTERS,
	SHARED_BYTES,
	CARVEOUT,
	SYMBOL,
	HOST_MEMORY,
	GRAPH,
	FROM_DEVICE,
	TO_DEVICE,
	KEYS,
};

static const char *const key_names[KEYS] = {
	[GRID_X] = GPUPROF_LAUNCH_GRID "x",
	[GRID_Y] = GPUPROF_LAUNCH_GRID "y",
	[GRID_Z] = GPUPROF_LAUNCH_GRID "z",
	[BLOCK_X] = GPUPROF_LAUNCH_BLOCK "x",
	[BLOCK_Y] = GPUPROF_LAUNCH_BLOCK "y",
	[BLOCK_Z] = GPUPROF_LAUNCH_BLOCK "z",
	[REGISTERS] = GPUPROF_LAUNCH_REGISTERS,
	[SHARED_BYTES] = GPUPROF_LAUNCH_SHARED,
	[CARVEOUT] = GPUPROF_LAUNCH_CARVEOUT,
	[SYMBOL] = GPUPROF_LAUNCH_SYMBOL,
	[HOST_MEMORY] = GPUPROF_TRANSFER_HOST_MEMORY,
	[GRAPH] = GPUPROF_COMMAND_GRAPH,
	[FROM_DEVICE] = "from_device",
	[TO_DEVICE] = "to_device",
};

struct work {
	struct gpuprof_entry entry;
	struct gpuprof_entry_attribute attributes[KEYS];
	struct origin origin;
};

static int64_t loaded_ns;
static uint64_t impossible, unfinished, untimed, handed_over;
static enum flush_kind record_flush;

__attribute__((constructor)) static void note_load(void)
{
	loaded_ns = clock_ns();
}

static void add(struct work *work, enum key key, uint32_t type, uint64_t value)
{
	static uint32_t keys[KEYS];

	if (!keys[key])
		keys[key] = recorder->text(key_names[key]);
	work->attributes[work->entry.attribute_count++] =
		(struct gpuprof_entry_attribute){keys[key], type, value};
}

static void add_number(struct work *work, enum key key, int64_t value)
{
	add(work, key, GPUPROF_ATTRIBUTE_UINT, (uint64_t)value);
}

/* The members that every record of work has, each at its own place. */
struct common {
	uint64_t start, end, node;
	uint32_t device, context, stream, correlation, graph;
};

#define COMMON(record) \
	(&(const struct common){(record)->start, (record)->end, (record)->graphNodeId, \
				(record)->deviceId, (record)->contextId, (record)->streamId, \
				(record)->correlationId, (record)->graphId})

static bool is_possible(const struct common *common)
{
	return common->start <= common->end && (int64_t)common->start >= loaded_ns - SLACK_NS &&
	       common->end <= (uint64_t)(clock_ns() + SLACK_NS);
}

bool work_check_times(uint64_t start, uint64_t end)
{
	const bool possible = is_possible(&(const struct common){start, end});

	impossible += !possible;
	return possible;
}

/*
 * A graph that is running when the records go off can get the time of a later flush as the end of
 * each node. Those nodes are far longer than any before them.
 */
static bool has_stale_end(const struct common *common)
{
	static uint64_t longest_ns;
	const uint64_t ns = common->end - common->start;

	if (!common->graph)
		return false;
	if (attachment_was_off((int64_t)common->start, (int64_t)common->end))
		return longest_ns && ns > 4 * longest_ns + NS_PER_MS;
	longest_ns = MAX(longest_ns, ns);
	return false;
}

/* Returns whether the work is to be written. */
static bool begin(struct work *work, const struct common *common)
{
	work->origin = (struct origin){0};
	origins_find(common->correlation, &work->origin);
	if (common->graph)
		replays_note_record(common->correlation);
	if (work->origin.hidden)
		return false;
	if (common->graph)
		graphs_count_record(common->correlation);

	struct gpuprof_entry times = {.start_ns = (int64_t)common->start,
				      .duration_ns = (int64_t)(common->end - common->start)};
	const bool cut_short = record_flush == FLUSH_LAST && !common->end &&
			       pending_take_over(common->correlation, &times);

	if (!cut_short)
		pending_note_record(common->correlation, common->graph != 0);
	if (!cut_short && (!is_possible(common) || has_stale_end(common))) {
		++*(common->end			     ? &impossible
		    : record_flush == FLUSH_LAST     ? &unfinished
		    : record_flush == FLUSH_HANDOVER ? &handed_over
						     : &untimed);
		return false;
	}

	const uint32_t captured = common->node ? graphs_stack_of(common->node) : 0;

	work->entry = (struct gpuprof_entry){
		.size = sizeof(work->entry),
		.kind = GPUPROF_SPAN,
		.track = track_of_stream(common->device, common->context, common->stream),
		.range = work->origin.range,
		.stack = captured ? captured : work->origin.stack,
		.correlation = work->origin.correlation,
		.flags = times.flags,
		.start_ns = times.start_ns,
		.duration_ns = times.duration_ns,
		.attributes = work->attributes,
	};
	if (common->graph)
		add_number(work, GRAPH, common->graph);
	return true;
}

static uint32_t make_kernel_label(const char *symbol)
{
	const char *style = recorder->option(BACKEND, "names");
	char *name = style && strcasecmp(style, "mangled") == 0 ? NULL : demangle_symbol(symbol);

	if (name && !(style && strcasecmp(style, "full") == 0))
		demangle_shorten(name);

	const uint32_t label = recorder->call_label(
		BACKEND, GPUPROF_CATEGORY_KERNEL, name ? name : symbol,
		nccl_is_kernel(symbol) ? GPUPROF_ROLE_COLLECTIVE : GPUPROF_ROLE_UNSTATED);

	free(name);
	return label;
}

static uint32_t kernel_label(uint32_t text, const char *symbol)
{
	/* The text in the upper half, and its label in the lower. */
	static _Atomic uint64_t recent[4096];
	_Atomic uint64_t *place = &recent[text % LENGTH(recent)];
	uint64_t known = *place;

	if (known >> 32 != text)
		*place = known = (uint64_t)text << 32 | make_kernel_label(symbol);
	return (uint32_t)known;
}

uint32_t work_kernel_label(const char *symbol)
{
	return kernel_label(recorder->text(symbol), symbol);
}

/* A cache preference is the older way to ask for the same. */
static void add_carveout(struct work *work, const CUpti_ActivityKernel9 *kernel)
{
	const uint8_t preference = kernel->cacheConfig.config.requested;

	if (kernel->isSharedMemoryCarveoutRequested && kernel->sharedMemoryCarveoutRequested <= 100)
		add_number(work, CARVEOUT, kernel->sharedMemoryCarveoutRequested);
	else if (preference == CU_FUNC_CACHE_PREFER_L1 || preference == CU_FUNC_CACHE_PREFER_EQUAL)
		add_number(work, CARVEOUT, preference == CU_FUNC_CACHE_PREFER_L1 ? 0 : 50);
}

static void write_kernel(const CUpti_ActivityKernel9 *kernel)
{
	struct work work;

	if (!begin(&work, COMMON(kernel)))
		return;

	unseen_note_kernel(kernel->graphId ? 0 : kernel->gridId);

	const char *symbol = kernel->name ? kernel->name : "(unnamed)";
	const uint32_t text = recorder->text(symbol);

	work.entry.label = kernel_label(text, symbol);
	add_number(&work, GRID_X, kernel->gridX);
	add_number(&work, GRID_Y, kernel->gridY);
	add_number(&work, GRID_Z, kernel->gridZ);
	add_number(&work, BLOCK_X, kernel->blockX);
	add_number(&work, BLOCK_Y, kernel->blockY);
	add_number(&work, BLOCK_Z, kernel->blockZ);
	add_number(&work, REGISTERS, kernel->registersPerThread);
	add_number(&work, SHARED_BYTES,
		   (int64_t)kernel->staticSharedMemory + kernel->dynamicSharedMemory);
	add_carveout(&work, kernel);
	add(&work, SYMBOL, GPUPROF_ATTRIBUTE_TEXT, text);
	recorder->write(&work.entry);
}

static void write_transfer(struct work *work, const char *category, const char *fallback,
			   uint64_t bytes)
{
	work->entry.label = recorder->label(BACKEND, category,
					    work->origin.call ? work->origin.call : fallback);
	work->entry.bytes = bytes;
	unseen_note_copy();
	recorder->write(&work->entry);
}

static const char *direction(uint8_t kind)
{
	switch (kind) {
	case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
	case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
		return GPUPROF_CATEGORY_H2D;
	case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
	case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
		return GPUPROF_CATEGORY_D2H;
	case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
		return "h2h";
	default:
		return GPUPROF_CATEGORY_D2D;
	}
}

static void write_copy(const CUpti_ActivityMemcpy5 *copy)
{
	struct work work;

	if (!begin(&work, COMMON(copy)))
		return;
	if (copy->srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
	    copy->dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE)
		add(&work, HOST_MEMORY, GPUPROF_ATTRIBUTE_TEXT, recorder->text("pageable"));
	else if (copy->srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED ||
		 copy->dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED)
		add(&work, HOST_MEMORY, GPUPROF_ATTRIBUTE_TEXT, recorder->text("pinned"));
	write_transfer(&work, direction(copy->copyKind), "memcpy", copy->bytes);
}

static void write_peer_copy(const CUpti_ActivityMemcpyPtoP4 *copy)
{
	struct work work;

	if (!begin(&work, COMMON(copy)))
		return;
	add(&work, FROM_DEVICE, GPUPROF_ATTRIBUTE_TEXT, track_device_key(copy->srcDeviceId));
	add(&work, TO_DEVICE, GPUPROF_ATTRIBUTE_TEXT, track_device_key(copy->dstDeviceId));
	write_transfer(&work, GPUPROF_CATEGORY_D2D, "memcpy", copy->bytes);
}

static void write_fill(const CUpti_ActivityMemset4 *fill)
{
	struct work work;

	if (begin(&work, COMMON(fill)))
		write_transfer(&work, "fill", "memset", fill->bytes);
}

static bool identify(const struct common *common, uint32_t *id, bool *in_graph)
{
	*id = common->correlation;
	*in_graph = common->graph != 0;
	return common->end != 0;
}

bool work_identify(const CUpti_Activity *record, uint32_t *id, bool *in_graph)
{
	switch (record->kind) {
	case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
		return identify(COMMON((const CUpti_ActivityKernel9 *)record), id, in_graph);
	case CUPTI_ACTIVITY_KIND_MEMCPY:
		return identify(COMMON((const CUpti_ActivityMemcpy5 *)record), id, in_graph);
	case CUPTI_ACTIVITY_KIND_MEMCPY2:
		return identify(COMMON((const CUpti_ActivityMemcpyPtoP4 *)record), id, in_graph);
	case CUPTI_ACTIVITY_KIND_MEMSET:
		return identify(COMMON((const CUpti_ActivityMemset4 *)record), id, in_graph);
	default:
		return false;
	}
}

void work_record(const CUpti_Activity *record, enum flush_kind flush)
{
	record_flush = flush;
	if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
		write_kernel((const CUpti_ActivityKernel9 *)record);
	else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
		write_copy((const CUpti_ActivityMemcpy5 *)record);
	else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
		write_peer_copy((const CUpti_ActivityMemcpyPtoP4 *)record);
	else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET)
		write_fill((const CUpti_ActivityMemset4 *)record);
	else if (record->kind == CUPTI_ACTIVITY_KIND_MEMORY2)
		memory_note((const CUpti_ActivityMemory3 *)record);
	else if (record->kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER)
		migrations_note((const CUpti_ActivityUnifiedMemoryCounter2 *)record);
}

void work_settle(void)
{
	replays_settle();
	memory_settle();
	migrations_settle();
	if (impossible)
		recorder->lose("impossible_time", impossible, 0);
	if (unfinished)
		recorder->lose("unfinished", unfinished, 0);
	if (handed_over)
		recorder->lose("own_profiler", handed_over, 0);
	if (untimed) {
		recorder->lose("cupti_untimed", untimed, 0);
		recorder->warn("CUPTI gave some work no times, as it does when the card has no "
			       "memory left for it");
	}
	impossible = unfinished = untimed = handed_over = 0;
}
