/* Copies the newer blocks of a capture, and the ranges that are still open. */
#include "capture/write/trim.h"

#include "capture/format/decode.h"
#include "capture/format/facts.h"
#include "capture/format/scan.h"
#include "host/text.h"

/* Processes that ended badly are kept for their warnings, but only so many. */
#define MOST_TROUBLED 64

struct process {
	struct block_header origin;
	VEC(struct gpuprof_record) edges; /* dropped, and as yet without their other edge */
	uint64_t last_dropped; /* the offset of that block */
	bool has_records, finished, troubled;
};

struct trim {
	int fd;
	uint64_t size;
	int64_t drop_ns;
	bool collects_edges;
	struct catalog catalog;
	struct map processes;
};

static struct process *process_of(struct trim *trim, const struct block_header *header)
{
	struct process *process = map_get(&trim->processes, &header->process,
					  sizeof(header->process), sizeof(*process), NULL);

	process->origin = (struct block_header){
		.flags = BLOCK_CARRIED, .process = header->process, .pid = header->pid};
	return process;
}

static void add_edge(struct process *process, struct gpuprof_record edge)
{
	if (process->edges.count &&
	    process->edges.at[process->edges.count - 1].range == edge.range) {
		process->edges.count--;
		return;
	}
	edge.text = NULL;
	edge.attribute_count = 0;
	*vec_add(&process->edges) = edge;
}

static void collect_edges(struct trim *trim, const struct block_header *header, uint64_t offset)
{
	static const struct gpuprof_process nobody = {.host = ""};
	struct process *process = process_of(trim, header);
	struct gpuprof_record *records = NULL;
	struct decoder *decoder = NULL;
	byte_vec payload = {0};

	if (block_read(trim->fd, offset, header, &payload) == 0)
		decoder = decoder_open(header, &payload, &trim->catalog, &nobody, 0);
	vec_free(&payload);
	if (!decoder)
		return;
	for (int count; (count = decoder_next(decoder, &records)) > 0;) {
		for (int i = 0; i < count; i++) {
			if (records[i].kind == RECORD_RANGE_BEGIN ||
			    records[i].kind == RECORD_RANGE_END)
				add_edge(process, records[i]);
		}
	}
	decoder_close(decoder);
}

static void read_ending(struct trim *trim, const struct block_header *header, uint64_t offset)
{
	static const char *const good[] = {"exit", "exec", "settled", NULL};
	struct process *process = process_of(trim, header);
	byte_vec facts = {0};

	block_read(trim->fd, offset, header, &facts);
	process->finished = facts_number(&facts, "end_ns", TIME_LIMIT) < trim->drop_ns;
	process->troubled = text_find(facts_text(&facts, "ending", ""), good) < 0 ||
			    facts_next(&facts, "warning", NULL) || facts_next(&facts, "lost", NULL);
	vec_free(&facts);
}

static bool is_over(const struct process *process)
{
	return process->finished && !process->has_records;
}

static void forget_old_troubles(struct trim *trim)
{
	size_t kept = 0;

	for (size_t i = trim->processes.values.count; i-- > 0;) {
		struct process *process = trim->processes.values.at[i];

		if (process->troubled && is_over(process))
			process->troubled = ++kept <= MOST_TROUBLED;
	}
}

static bool next_block(const struct trim *trim, struct scan *scan, struct block_header *header,
		       uint64_t *offset)
{
	return scan->offset < trim->size && scan_next(scan, header, offset);
}

/* Returns how many records are to be dropped. */
static uint64_t survey(struct trim *trim)
{
	struct scan scan = {.fd = trim->fd, .offset = sizeof(struct preamble)};
	struct block_header header;
	uint64_t dropped = 0;

	for (uint64_t offset = 0; next_block(trim, &scan, &header, &offset);) {
		if (header.type == BLOCK_PROCESS)
			read_ending(trim, &header, offset);
		if (header.type != BLOCK_RECORDS)
			continue;
		if (header.last_ns >= trim->drop_ns) {
			process_of(trim, &header)->has_records = true;
			continue;
		}
		if (header.flags & BLOCK_HAS_RANGES && trim->collects_edges)
			collect_edges(trim, &header, offset);
		if (header.flags & BLOCK_CARRIED)
			continue;
		process_of(trim, &header)->last_dropped = offset;
		dropped += header.count;
	}
	forget_old_troubles(trim);
	return dropped;
}

static bool is_kept(struct trim *trim, const struct block_header *header, uint64_t offset)
{
	const struct process *process = process_of(trim, header);

	switch (header->type) {
	case BLOCK_RECORDS:
		return header->last_ns >= trim->drop_ns;
	case BLOCK_PROCESS:
		return !is_over(process) || process->troubled;
	case BLOCK_STACKS:
		return !is_over(process);
	/* A list has to know of every edge that is carried over. */
	case BLOCK_OPEN_RANGES:
		return header->last_ns >= trim->drop_ns && offset > process->last_dropped;
	default:
		return header->type == BLOCK_RUN;
	}
}

uint64_t trim_gain(int fd, uint64_t size, int64_t drop_ns)
{
	struct trim trim = {.fd = fd, .size = size, .drop_ns = drop_ns};
	struct scan scan = {.fd = fd, .offset = sizeof(struct preamble)};
	struct block_header header;
	uint64_t gain = 0;

	survey(&trim);
	for (uint64_t offset = 0; next_block(&trim, &scan, &header, &offset);) {
		if (header.type != BLOCK_BOUNDS && !is_kept(&trim, &header, offset))
			gain += scan.offset - offset;
	}
	map_free(&trim.processes);
	return gain;
}

static int compare_edges(const void *left, const void *right)
{
	return COMPARE(((const struct gpuprof_record *)left)->range,
		       ((const struct gpuprof_record *)right)->range);
}

/* A range that is open when the kept part begins still has its name, its start and its place. */
static void carry_edges(struct process *process, struct writer *to)
{
	const size_t count = process->edges.count;

	vec_sort(&process->edges, compare_edges);
	process->edges.count = 0;
	for (size_t i = 0; i < count && !is_over(process); i++)
		add_edge(process, process->edges.at[i]);
	writer_records(to, &process->origin, process->edges.at, process->edges.count);
	vec_free(&process->edges);
}

uint64_t trim_copy(int fd, uint64_t size, int64_t drop_ns, struct writer *to)
{
	struct trim trim = {.fd = fd, .size = size, .drop_ns = drop_ns, .collects_edges = true};
	struct scan scan = {.fd = fd, .offset = sizeof(struct preamble)};
	struct block_header header;
	const uint64_t dropped = survey(&trim);

	for (uint64_t offset = 0; next_block(&trim, &scan, &header, &offset);) {
		if (is_kept(&trim, &header, offset))
			writer_copy(to, fd, offset, &header);
	}
	vec_each (process, &trim.processes.values)
		carry_edges(*process, to);
	map_free(&trim.processes);
	catalog_free(&trim.catalog);
	return dropped;
}
