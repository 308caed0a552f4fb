/*
 * The table of the driver's buffers. A `driver` span tells of one with the text attributes
 * `client`, `handle` and `buffer`, which is "made", "freed" or "gpudirect". The first may add
 * `memory`.
 */
#include "../analysers.h"
#include "host/tables.h"

struct buffer {
	int32_t pid;
	const char *client, *handle, *memory, *call;
	uint64_t bytes, correlation;
	int64_t made_ns, freed_ns;
	bool gpudirect, freed;
};

struct latest_call {
	uint64_t correlation;
	const char *name;
};

struct buffers {
	VEC(struct buffer) all;
	struct map numbers; /* by process, client and handle: a place in `all`, from 1 */
	struct map texts;
	VEC(struct latest_call) calls; /* by track id */
};

/* Interned, since a record's own text lasts only for its batch. */
static const char *text_of(struct buffers *buffers, const struct gpuprof_record *span,
			   const char *key)
{
	const struct gpuprof_attribute *found = record_attribute(span, key, GPUPROF_ATTRIBUTE_TEXT);

	return found ? map_key(map_get(&buffers->texts, found->as.text, strlen(found->as.text), 1,
				       NULL))
		     : NULL;
}

static void make(struct buffers *buffers, const struct gpuprof_record *span)
{
	const struct latest_call *call = vec_slot(&buffers->calls, span->track->id);

	*vec_add(&buffers->all) = (struct buffer){
		.pid = span->track->process->pid,
		.client = text_of(buffers, span, "client"),
		.handle = text_of(buffers, span, "handle"),
		.memory = text_of(buffers, span, "memory"),
		.call = call->correlation == span->correlation ? call->name : NULL,
		.bytes = span->bytes,
		.correlation = span->correlation,
		.made_ns = span->start_ns,
	};
}

static void follow(struct buffers *buffers, const struct gpuprof_record *span, const char *change)
{
	const void *const key[] = {span->track->process, text_of(buffers, span, "client"),
				   text_of(buffers, span, "handle")};

	if (strcmp(change, "made") == 0) {
		make(buffers, span);
		*(size_t *)map_get(&buffers->numbers, key, sizeof(key), sizeof(size_t), NULL) =
			buffers->all.count;
		return;
	}

	const size_t *number = map_find(&buffers->numbers, key, sizeof(key));
	struct buffer *buffer = number ? &buffers->all.at[*number - 1] : NULL;

	if (!buffer || buffer->freed)
		return;
	buffer->gpudirect |= strcmp(change, "gpudirect") == 0;
	buffer->freed = strcmp(change, "freed") == 0;
	buffer->freed_ns = span->start_ns;
}

static int read_spans(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct buffers *buffers = context;

	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *span = records[i];
		const char *category = span->label->category, *change = NULL;

		if (span->correlation && strcmp(category, GPUPROF_CATEGORY_API) == 0)
			*vec_slot(&buffers->calls, span->track->id) =
				(struct latest_call){span->correlation, span->label->name};
		else if (strcmp(category, CATEGORY_DRIVER) == 0 &&
			 (change = text_of(buffers, span, "buffer")))
			follow(buffers, span, change);
	}
	return 0;
}

static int compare_buffers(const void *left, const void *right)
{
	const struct buffer *a = left, *b = right;

	return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : COMPARE(a->made_ns, b->made_ns);
}

static const struct gpuprof_column columns[] = {
	{"pid", GPUPROF_TYPE_INTEGER}, {"client", GPUPROF_TYPE_TEXT},
	{"handle", GPUPROF_TYPE_TEXT}, {"bytes", GPUPROF_TYPE_BYTES},
	{"memory", GPUPROF_TYPE_TEXT}, {"gpudirect", GPUPROF_TYPE_BOOL},
	{"call", GPUPROF_TYPE_TEXT},   {"correlation", GPUPROF_TYPE_INTEGER},
	{"made_ns", GPUPROF_TYPE_NS},  {"freed_ns", GPUPROF_TYPE_NS},
};

static const struct gpuprof_heading headings[] = {
	{"handle", "Buffer"},
	{"bytes", "Bytes"},
	{"memory", "Memory"},
	{"call", "Made in", true},
};

const struct gpuprof_table buffers_table = {
	sizeof(buffers_table),
	GPUPROF_TABLE_MINOR,
	"buffers",
	"The driver's buffers",
	columns,
	LENGTH(columns),
	headings,
	LENGTH(headings),
};

/* Few captures have a driver trace, so only those pay for a pass. */
void buffers_add_rows(const struct gpuprof_analysis *analysis)
{
	struct buffers *buffers = &(struct buffers){0};
	bool traced = false;

	for (size_t i = 0; i < analysis->label_count; i++)
		traced |= strcmp(analysis->labels[i]->category, CATEGORY_DRIVER) == 0;
	if (traced)
		analysis->report->records(analysis->report, 0, INT64_MAX, read_spans, buffers);
	vec_sort(&buffers->all, compare_buffers);
	vec_each (buffer, &buffers->all) {
		const struct gpuprof_cell cells[LENGTH(columns)] = {
			cell_number((uint64_t)buffer->pid),
			cell_text(buffer->client),
			cell_text(buffer->handle),
			cell_number(buffer->bytes),
			cell_text(buffer->memory),
			cell_number(buffer->gpudirect),
			cell_text(buffer->call),
			cell_number(buffer->correlation),
			cell_number((uint64_t)buffer->made_ns),
			cell_if(buffer->freed, (uint64_t)buffer->freed_ns),
		};

		analysis->add_row(analysis, &buffers_table, cells);
	}
	vec_free(&buffers->all);
	map_free(&buffers->numbers);
	map_free(&buffers->texts);
	vec_free(&buffers->calls);
}
