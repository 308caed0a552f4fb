/*
 * The summaries of two ranks, through the job's analysis and every table. The input is each rank's
 * pieces in turn, but for the list of blocks, each after its length as a u16.
 */
#include "summary/summary.h"

#include "analysis/collectives/clocks.h"
#include "capture/format/facts.h"
#include "fuzz.h"
#include "memory_file.h"
#include "report/builtin.h"

#define RANKS 2

struct input {
	const uint8_t *at, *end;
};

static void take_piece(struct input *input, byte_vec *piece)
{
	uint16_t length = 0;

	if (input->end - input->at < 2)
		return;
	memcpy(&length, input->at, sizeof(length));
	input->at += sizeof(length);
	length = (uint16_t)MIN(length, input->end - input->at);
	if (length)
		bytes_add(piece, input->at, length);
	input->at += length;
}

static struct memory_file capture_of(int rank, struct input *input)
{
	const struct memory_file file = memory_file_open("", 0);
	struct writer *writer = writer_new(file.fd);
	byte_vec facts = {0}, pieces[SUMMARY_PIECES] = {0};

	facts_add(&facts, "id", "%016d", rank);
	facts_add(&facts, "boot", "%d", rank);
	facts_add(&facts, "rank", "%d", rank);
	facts_add(&facts, "start_ns", "1000");
	writer_facts(writer, &(struct block_header){.type = BLOCK_RUN}, &facts);
	facts_add(&facts, "end_ns", "1000000000");
	writer_facts(writer, &(struct block_header){.type = BLOCK_END}, &facts);
	writer_free(writer);
	vec_free(&facts);
	for (size_t i = SUMMARY_BLOCKS + 1; i < SUMMARY_PIECES; i++)
		take_piece(input, &pieces[i]);
	summary_append(file.fd, pieces, 1, 0);
	for (size_t i = 0; i < SUMMARY_PIECES; i++)
		vec_free(&pieces[i]);
	return file;
}

static int check_row(void *context, const struct gpuprof_cell *row)
{
	const struct gpuprof_table *table = context;

	for (size_t i = 0; i < table->column_count; i++) {
		if (row[i].present && table->columns[i].type == GPUPROF_TYPE_TEXT &&
		    strlen(row[i].as.text) > BLOCK_MAX_SIZE)
			abort();
	}
	return 0;
}

static void analyse(struct pipeline *pipeline)
{
	struct summaries summaries = {0};
	struct analysis analysis;

	analysis_start(&analysis, pipeline, builtin_analysers);
	summaries_feed(&summaries, &analysis);
	analysis_finish(&analysis, summaries_fill, &summaries);
	summaries_finish(&summaries, &analysis);
	for (const struct gpuprof_table **table = analysis.tables.at; *table; table++)
		analysis_rows(&analysis, *table, check_row, (void *)*table);
	analysis_free(&analysis);
	summaries_free(&summaries);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = {data, data + size};
	struct memory_file files[RANKS];
	char *paths[RANKS];
	struct pipeline pipeline;
	part_vec parts = {0};

	for (int rank = 0; rank < RANKS; rank++) {
		files[rank] = capture_of(rank, &input);
		paths[rank] = files[rank].path;
	}

	struct source *source = source_open_brief(paths, RANKS);

	if (summaries_read_parts(source, &parts))
		clocks_refine(source, &parts);
	parts_free(&parts);
	if (pipeline_open(&pipeline, source, &(struct cut){.to_ns = INT64_MAX}) == 0)
		analyse(&pipeline);
	pipeline_close(&pipeline);
	source_close(source);
	for (int rank = 0; rank < RANKS; rank++)
		memory_file_close(files[rank]);
	return 0;
}
