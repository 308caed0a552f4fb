/* Pairs the edges of ranges as they are packed, and writes the lists of those that are left. */
#include "capture/write/open_ranges.h"

#include "capture/format/facts.h"

#include <inttypes.h>

#define BLOCKS_PER_LIST 16
/* A program that forgets to pop gets no more lists. */
#define MOST_EDGES 1024

static inline void add_edge(struct open_ranges *open, struct open_edge edge)
{
	if (open->edges.count && open->edges.at[open->edges.count - 1].range == edge.range)
		open->edges.count--;
	else
		*vec_add(&open->edges) = edge;
}

void open_ranges_add(struct open_ranges *open, const struct gpuprof_record *records, size_t count)
{
	for (size_t i = 0; i < count && !open->too_many; i++) {
		if (records[i].kind != RECORD_RANGE_BEGIN && records[i].kind != RECORD_RANGE_END)
			continue;
		open->any = true;
		add_edge(open, (struct open_edge){records[i].range, records[i].start_ns});
	}
}

static int compare_edges(const void *left, const void *right)
{
	return COMPARE(((const struct open_edge *)left)->range,
		       ((const struct open_edge *)right)->range);
}

/* The chunks of threads take turns, so not every pair has met on the top of the stack. */
static void pair_edges(struct open_ranges *open)
{
	const size_t count = open->edges.count;

	vec_sort(&open->edges, compare_edges);
	open->edges.count = 0;
	for (size_t i = 0; i < count; i++)
		add_edge(open, open->edges.at[i]);
	open->too_many = open->edges.count > MOST_EDGES;
}

void open_ranges_tend(struct open_ranges *open, int64_t last_ns, struct writer *writer,
		      const struct block_header *origin)
{
	open->last_ns = MAX(open->last_ns, last_ns);
	if (!open->any || open->too_many || ++open->blocks < BLOCKS_PER_LIST)
		return;
	open->blocks = 0;
	pair_edges(open);
	if (open->too_many)
		return;

	struct block_header header = {.type = BLOCK_OPEN_RANGES,
				      .process = origin->process,
				      .pid = origin->pid,
				      .first_ns = open->last_ns,
				      .last_ns = open->last_ns};
	byte_vec facts = {0};

	vec_reserve(&facts, 1);
	vec_each (edge, &open->edges)
		facts_add(&facts, "edge", "%" PRIu64 " %" PRId64, edge->range, edge->ns);
	writer_facts(writer, &header, &facts);
	vec_free(&facts);
}

void open_ranges_free(struct open_ranges *open)
{
	vec_free(&open->edges);
}
