/* Copies the newer blocks of a capture, and the ranges that are still open. */
#include "capture/write/trim.h"

#include "capture/format/decode.h"
#include "capture/format/facts.h"
#include "capture/format/scan.h"

struct process {
	struct block_header origin;
	VEC(struct gpuprof_record) edges; /* dropped, and as yet without their other edge */
	bool has_records, finished;
};

struct trim {
	int fd;
	uint64_t size;
	int64_t drop_ns;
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

static bool ended_well(struct trim *trim, const struct block_header *header, uint64_t offset)
{
	byte_vec facts = {0};

	block_read(trim->fd, offset, header, &facts);

	const char *ending = facts_text(&facts, "ending", "");
	const bool well = (strcmp(ending, "exit") == 0 || strcmp(ending, "exec") == 0) &&
			  facts_number(&facts, "end_ns", TIME_LIMIT) < trim->drop_ns &&
			  !facts_next(&facts, "warning", NULL) && !facts_next(&facts, "lost", NULL);

	vec_free(&facts);
	return well;
}

static uint64_t survey(struct trim *trim)
{
	struct scan scan = {.fd = trim->fd, .offset = sizeof(struct preamble)};
	struct block_header header;
	uint64_t dropped = 0;

	for (uint64_t offset = 0; scan.offset < trim->size && scan_next(&scan, &header, &offset);) {
		if (header.type == BLOCK_PROCESS)
			process_of(trim, &header)->finished = ended_well(trim, &header, offset);
		if (header.type != BLOCK_RECORDS)
			continue;
		if (header.last_ns >= trim->drop_ns) {
			process_of(trim, &header)->has_records = true;
			continue;
		}
		if (header.flags & BLOCK_HAS_RANGES)
			collect_edges(trim, &header, offset);
		dropped += header.flags & BLOCK_CARRIED ? 0 : header.count;
	}
	return dropped;
}

static bool is_over(const struct process *process)
{
	return process->finished && !process->has_records;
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
	struct trim trim = {.fd = fd, .size = size, .drop_ns = drop_ns};
	struct scan scan = {.fd = fd, .offset = sizeof(struct preamble)};
	struct block_header header;
	const uint64_t dropped = survey(&trim);

	for (uint64_t offset = 0; scan.offset < size && scan_next(&scan, &header, &offset);) {
		if (header.type == BLOCK_RUN ||
		    ((header.type == BLOCK_PROCESS || header.type == BLOCK_STACKS) &&
		     !is_over(process_of(&trim, &header))) ||
		    (header.type == BLOCK_RECORDS && header.last_ns >= drop_ns))
			writer_copy(to, fd, offset, &header);
	}
	vec_each (process, &trim.processes.values)
		carry_edges(*process, to);
	map_free(&trim.processes);
	catalog_free(&trim.catalog);
	return dropped;
}
