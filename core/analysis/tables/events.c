/* Tables with a row for each record, read from the source when they are asked for. */
#include "analysis/tables/tables.h"

#include <inttypes.h>
#include <stdio.h>

struct listing {
	gpuprof_row_fn each;
	void *context;
	bool whole; /* spans are not clipped */
	byte_vec text;
};

/* Adds the attribute's value, with no NUL after it. */
static void add_value(byte_vec *text, const struct gpuprof_attribute *attribute)
{
	char number[32];
	const char *value = number;

	if (attribute->type == GPUPROF_ATTRIBUTE_TEXT)
		value = attribute->as.text;
	else if (attribute->type == GPUPROF_ATTRIBUTE_REAL)
		snprintf(number, sizeof(number), "%.17g", attribute->as.real);
	else if (attribute->type == GPUPROF_ATTRIBUTE_INT)
		snprintf(number, sizeof(number), "%" PRId64, attribute->as.sint);
	else
		snprintf(number, sizeof(number), "%" PRIu64, attribute->as.uint);
	bytes_add(text, value, strlen(value));
}

/* "key=value key=value". NULL if there is none. */
static const char *attribute_text(byte_vec *text, const struct gpuprof_record *record)
{
	text->count = 0;
	for (uint32_t i = 0; i < record->attribute_count; i++) {
		const struct gpuprof_attribute *attribute = &record->attributes[i];

		if (text->count)
			bytes_add(text, " ", 1);
		bytes_add(text, attribute->key, strlen(attribute->key));
		bytes_add(text, "=", 1);
		add_value(text, attribute);
	}
	bytes_add(text, "", 1);
	return text->count > 1 ? (const char *)text->at : NULL;
}

/* "x", "x,y" or "x,y,z". NULL if there is none. */
static const char *work_item_text(byte_vec *text, const struct gpuprof_record *message)
{
	static const char *const keys[] = {"work_item", "work_item_y", "work_item_z"};

	text->count = 0;
	for (size_t key = 0; key < LENGTH(keys); key++) {
		for (uint32_t i = 0; i < message->attribute_count; i++) {
			if (strcmp(message->attributes[i].key, keys[key]) != 0)
				continue;
			if (text->count)
				bytes_add(text, ",", 1);
			add_value(text, &message->attributes[i]);
		}
	}
	bytes_add(text, "", 1);
	return text->count > 1 ? (const char *)text->at : NULL;
}

static const struct gpuprof_column event_columns[] = {
	{"start_ns", GPUPROF_TYPE_NS},	       {"duration_ns", GPUPROF_TYPE_NS},
	{"category", GPUPROF_TYPE_TEXT},       {"name", GPUPROF_TYPE_TEXT},
	{"backend", GPUPROF_TYPE_TEXT},	       {"pid", GPUPROF_TYPE_INTEGER},
	{"track", GPUPROF_TYPE_TEXT},	       {"bytes", GPUPROF_TYPE_BYTES},
	{"correlation", GPUPROF_TYPE_INTEGER}, {"queued_ns", GPUPROF_TYPE_NS},
	{"submit_ns", GPUPROF_TYPE_NS},	       {"device", GPUPROF_TYPE_TEXT},
	{"range", GPUPROF_TYPE_TEXT},	       {"status", GPUPROF_TYPE_TEXT},
	{"attributes", GPUPROF_TYPE_TEXT},     {"file", GPUPROF_TYPE_TEXT},
	{"line", GPUPROF_TYPE_INTEGER},	       {"function", GPUPROF_TYPE_TEXT},
	{"stack", GPUPROF_TYPE_INTEGER},       {"rank", GPUPROF_TYPE_INTEGER},
};

static int list_events(void *context, const struct gpuprof_record *const *records, size_t count)
{
	static const struct gpuprof_location nowhere;
	struct listing *listing = context;
	int status = 0;

	for (size_t i = 0; i < count && !status; i++) {
		const struct gpuprof_record *span = records[i];

		if (span->kind != GPUPROF_SPAN || span->flags & GPUPROF_CONTINUES)
			continue;

		const struct gpuprof_track *track = span->track;
		const struct gpuprof_location *site = span->stack ? span->stack->site : &nowhere;
		const bool queued = span->flags & GPUPROF_QUEUED;
		const struct gpuprof_cell cells[LENGTH(event_columns)] = {
			cell_number((uint64_t)span->start_ns),
			cell_if(!(span->flags & GPUPROF_UNTIMED),
				(uint64_t)(listing->whole ? span->whole_ns : span->duration_ns)),
			cell_text(span->label->category),
			cell_text(span->label->name),
			cell_text(span->label->backend),
			cell_number((uint64_t)track->process->pid),
			cell_text(track->name),
			cell_number(span->bytes),
			cell_number(span->correlation),
			cell_if(queued, (uint64_t)span->queued_ns),
			cell_if(queued, (uint64_t)span->submit_ns),
			cell_text(track->device ? track->device->name : NULL),
			cell_text(span->scope ? span->scope->name : NULL),
			cell_text(span->status),
			cell_text(attribute_text(&listing->text, span)),
			cell_text(site->file),
			cell_if(site->line, site->line),
			cell_text(site->function),
			cell_if(span->stack, span->stack ? span->stack->id : 0),
			cell_if(track->process->rank >= 0, (uint64_t)track->process->rank),
		};

		status = listing->each(listing->context, cells);
	}
	return status;
}

static const struct gpuprof_column message_columns[] = {
	{"time_ns", GPUPROF_TYPE_NS},	  {"pid", GPUPROF_TYPE_INTEGER},
	{"kernel", GPUPROF_TYPE_TEXT},	  {"launch", GPUPROF_TYPE_INTEGER},
	{"work_item", GPUPROF_TYPE_TEXT}, {"text", GPUPROF_TYPE_TEXT},
	{"line", GPUPROF_TYPE_INTEGER},	  {"file", GPUPROF_TYPE_TEXT},
	{"rank", GPUPROF_TYPE_INTEGER},
};

static int list_messages(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct listing *listing = context;
	int status = 0;

	for (size_t i = 0; i < count && !status; i++) {
		const struct gpuprof_record *message = records[i];

		if (message->kind != GPUPROF_MESSAGE)
			continue;

		const struct gpuprof_attribute *line =
			record_attribute(message, "line", GPUPROF_ATTRIBUTE_UINT);
		const struct gpuprof_attribute *file =
			record_attribute(message, "file", GPUPROF_ATTRIBUTE_TEXT);
		const struct gpuprof_cell cells[LENGTH(message_columns)] = {
			cell_number((uint64_t)message->start_ns),
			cell_number((uint64_t)message->track->process->pid),
			cell_text(message->label->name),
			cell_number(message->correlation),
			cell_text(work_item_text(&listing->text, message)),
			cell_text(message->text),
			cell_if(line && line->as.uint, line ? line->as.uint : 0),
			cell_text(file ? file->as.text : NULL),
			cell_if(message->track->process->rank >= 0,
				(uint64_t)message->track->process->rank),
		};

		status = listing->each(listing->context, cells);
	}
	return status;
}

static int list(const struct analysis *analysis, gpuprof_batch_fn lister, gpuprof_row_fn each,
		void *context)
{
	struct listing listing = {each, context, analysis->pipeline->cut.adds_up};
	const int status = pipeline_read(analysis->pipeline, 0, INT64_MAX, lister, &listing);

	vec_free(&listing.text);
	return status;
}

static int event_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
		      void *context)
{
	return list(analysis, list_events, each, context);
}

static int message_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
			void *context)
{
	return analysis->activity.has_messages ? list(analysis, list_messages, each, context) : 0;
}

static const struct table tables[] = {
	TABLE("events", "Events", GPUPROF_TABLE_PER_RECORD, event_columns, event_rows),
	TABLE("messages", "Messages", GPUPROF_TABLE_PER_RECORD, message_columns, message_rows),
};

const struct analyser event_analyser = {1, TABLES(tables)};
