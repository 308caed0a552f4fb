/*
 * A capture, through the merge, the analysis and every table. Checksums would stop nearly every
 * change, so an input with a block's magic at its start is taken as headers with plain payloads,
 * and packed here. Any other is the file itself.
 */
#include "fuzz.h"
#include "memory_file.h"
#include "report/builtin.h"

/* A few bytes can stand for 65,536 records, which would only slow the search. */
#define MAX_RECORDS 2048

/* One file and one writer serve all inputs. */
static char *pack(const uint8_t *data, size_t size)
{
	static struct memory_file file;
	static struct writer *writer;
	struct block_header header;

	if (!writer) {
		file = memory_file_open("", 0);
		writer = writer_new(file.fd);
	}
	writer_seek(writer, sizeof(struct preamble));
	for (size_t at = 0; size - at >= sizeof(header); at += header.size) {
		memcpy(&header, data + at, sizeof(header));
		at += sizeof(header);
		header.count %= MAX_RECORDS;
		writer_facts(
			writer, &header,
			&(const byte_vec){(uint8_t *)data + at, MIN(header.size, size - at), 0});
	}
	if (writer_status(writer) || ftruncate(file.fd, (off_t)writer_offset(writer)) != 0)
		abort();
	return file.path;
}

struct reading {
	const struct gpuprof_table *table;
	size_t rows, length;
};

static int read_row(void *context, const struct gpuprof_cell *row)
{
	struct reading *reading = context;

	for (size_t i = 0; i < reading->table->column_count; i++) {
		if (row[i].present && reading->table->columns[i].type == GPUPROF_TYPE_TEXT)
			reading->length += strlen(row[i].as.text);
	}
	return ++reading->rows > MAX_RECORDS;
}

/* A caller is always the older frame, so a stack has an end. */
static void check_stack(const struct gpuprof_stack *stack)
{
	if (!stack->location->size || !stack->site->size ||
	    (stack->caller && stack->caller->id >= stack->id))
		abort();
}

static int check_records(void *context, const struct gpuprof_record *const *records, size_t count)
{
	int64_t *start_ns = context;

	for (size_t i = 0; i < count; i++) {
		if (records[i]->start_ns < *start_ns || records[i]->duration_ns < 0)
			abort();
		*start_ns = records[i]->start_ns;
		if (records[i]->stack)
			check_stack(records[i]->stack);
	}
	return 0;
}

static void analyse(struct pipeline *pipeline)
{
	struct analysis analysis;

	pipeline_read(pipeline, 0, INT64_MAX, check_records, &(int64_t){0});
	analysis_run(&analysis, pipeline, builtin_analysers, NULL, NULL);
	for (const struct gpuprof_table **table = analysis.tables.at; *table; table++)
		analysis_rows(&analysis, *table, read_row, &(struct reading){.table = *table});
	analysis_free(&analysis);
}

static void report(char *path, size_t way)
{
	static const struct cut cuts[] = {
		{.to_ns = INT64_MAX},
		{.from_ns = 1000000, .to_ns = 5000000, .own_code = "/home/:/opt/app"},
		{.to_ns = INT64_MAX, .range = "era", .match = "*e*"},
	};
	struct source *source = source_open(&path, 1);
	struct pipeline pipeline;

	if (source) {
		if (pipeline_open(&pipeline, source, &cuts[way % LENGTH(cuts)]) == 0)
			analyse(&pipeline);
		pipeline_close(&pipeline);
		source_close(source);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint32_t magic = BLOCK_MAGIC;

	if (size >= sizeof(magic) && memcmp(data, &magic, sizeof(magic)) == 0) {
		report(pack(data, size), size);
		return 0;
	}

	const struct memory_file file = memory_file_open(data, size);

	report(file.path, size);
	memory_file_close(file);
	return 0;
}
