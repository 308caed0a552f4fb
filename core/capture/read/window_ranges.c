/* Reads the edges of a window's ranges, and writes those that the next window needs. */
#include "capture/read/window_ranges.h"

/* For each process. Runtimes let the host get only about a thousand launches ahead. */
#define MOST_ENDED 4096

struct edges {
	struct block_header origin;
	VEC(struct gpuprof_record) all;
	size_t pruned_count;
};

static int compare_edges(const void *left, const void *right)
{
	const struct gpuprof_record *a = left, *b = right;

	return a->range != b->range ? COMPARE(a->range, b->range) : COMPARE(a->kind, b->kind);
}

/*
 * Keeps the open ranges and those that ended last, which include the ranges around them. Until the
 * edges are `whole`, an end without a begin stays too, since that may yet come.
 */
static void prune(struct edges *edges, bool whole)
{
	time_vec ends = {0};
	size_t kept = 0;

	vec_sort(&edges->all, compare_edges);
	vec_each (edge, &edges->all) {
		if (edge->kind == RECORD_RANGE_END)
			*vec_add(&ends) = edge->start_ns;
	}
	vec_sort(&ends, compare_times);

	const int64_t since_ns = ends.count > MOST_ENDED ? ends.at[ends.count - MOST_ENDED] : 0;

	for (size_t i = 0; i < edges->all.count; i++) {
		const struct gpuprof_record *edge = &edges->all.at[i];
		const bool paired = i + 1 < edges->all.count && edge[1].range == edge->range;

		if (paired && edge[1].start_ns < since_ns)
			i++;
		else if (edge->kind == RECORD_RANGE_BEGIN || edge->start_ns >= since_ns || !whole)
			edges->all.at[kept++] = *edge;
	}
	edges->pruned_count = edges->all.count = kept;
	vec_free(&ends);
}

static void collect(struct edges *edges, struct decoder *decoder)
{
	struct gpuprof_record *records = NULL;

	for (int count; (count = decoder_next(decoder, &records)) > 0;) {
		for (struct gpuprof_record *edge = records; edge < records + count; edge++) {
			edge->text = NULL;
			edge->attribute_count = 0;
			if (edge->kind == RECORD_RANGE_BEGIN || edge->kind == RECORD_RANGE_END)
				*vec_add(&edges->all) = *edge;
		}
	}
	if (edges->all.count > 2 * edges->pruned_count + MOST_ENDED)
		prune(edges, false);
}

static void write_edges(struct edges *edges, struct writer *to)
{
	prune(edges, true);
	for (size_t done = 0; done < edges->all.count; done += BLOCK_MAX_RECORDS)
		writer_records(to, &edges->origin, edges->all.at + done,
			       MIN(edges->all.count - done, BLOCK_MAX_RECORDS));
	vec_free(&edges->all);
}

void window_ranges_carry(int fd, const struct source_capture *capture, int64_t from_ns,
			 struct writer *to)
{
	struct scan scan = {.fd = fd, .offset = sizeof(struct preamble)};
	struct catalog catalog = {0};
	struct map processes = {0};
	struct block_header header;

	for (uint64_t offset = 0; scan_next(&scan, &header, &offset);) {
		const struct source_process *process =
			map_find(&capture->processes, &header.process, sizeof(header.process));
		struct decoder *decoder = NULL;
		byte_vec payload = {0};

		if (header.type != BLOCK_RECORDS || !(header.flags & BLOCK_HAS_RANGES) ||
		    !process || process->end_ns < from_ns)
			continue;
		if (block_read(fd, offset, &header, &payload) == 0)
			decoder = decoder_open(&header, &payload, &catalog, &process->public, 0);
		vec_free(&payload);
		if (!decoder)
			continue;

		struct edges *edges = map_get(&processes, &header.process, sizeof(header.process),
					      sizeof(*edges), NULL);

		edges->origin = (struct block_header){.process = header.process, .pid = header.pid};
		collect(edges, decoder);
		decoder_close(decoder);
	}
	vec_each (edges, &processes.values)
		write_edges(*edges, to);
	map_free(&processes);
	catalog_free(&catalog);
}
