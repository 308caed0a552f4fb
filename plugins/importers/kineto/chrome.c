/* The events of any other Chrome trace: ranges, marks and counters. */
#include "trace.h"

#include <errno.h>
#include <stdio.h>

#define MOST_BEGUN_MIB 32U
#define MOST_STALE_OPERATIONS 65536U
#define LONGEST_KEY 512

/* A span whose end is yet to come. Its attributes' keys and texts follow them. */
struct begun {
	size_t size;
	struct gpuprof_event event;
	struct gpuprof_attribute attributes[];
};

static void add_args(struct draft *draft, struct json_fields args)
{
	for (size_t i = 0; i < args.count; i++)
		field_add(draft, args.at[i].key, &args.at[i]);
}

static const char *keep_text(char **place, const char *text)
{
	const char *kept = *place;

	*place = stpcpy(*place, text) + 1;
	return kept;
}

static struct begun *keep(const struct draft *draft)
{
	const uint32_t count = draft->event.attribute_count;
	size_t size = sizeof(struct begun) + count * sizeof(*draft->attributes);

	for (const struct gpuprof_attribute *at = draft->attributes; at < draft->attributes + count;
	     at++)
		size += strlen(at->key) + 2 +
			(at->type == GPUPROF_ATTRIBUTE_TEXT ? strlen(at->as.text) : 0);

	struct begun *begun = xcalloc(1, size);
	char *texts = (char *)(begun->attributes + count);

	*begun = (struct begun){size, draft->event};
	begun->event.attributes = begun->attributes;
	for (uint32_t i = 0; i < count; i++) {
		struct gpuprof_attribute *attribute = &begun->attributes[i];

		*attribute = draft->attributes[i];
		attribute->key = keep_text(&texts, attribute->key);
		if (attribute->type == GPUPROF_ATTRIBUTE_TEXT)
			attribute->as.text = keep_text(&texts, attribute->as.text);
	}
	return begun;
}

static int begin(struct trace *trace, const struct trace_event *event, uint32_t track,
		 struct begun_spans *open)
{
	trace->draft.event.track = track;
	trace->draft.event.start_ns = event->start_ns;
	add_args(&trace->draft, event->args);
	if (!track)
		return trace_write(trace, event, track);

	const struct begun *begun = *vec_add(open) = keep(&trace->draft);

	trace->begun_size += begun->size + sizeof(*open) + (open->count == 1 ? LONGEST_KEY : 0);
	if (trace->begun_size <= MOST_BEGUN_MIB << 20)
		return 0;
	return trace->host->fail(trace->host, EFBIG,
				 "over %u MiB of its spans have begun and not ended, all at once",
				 MOST_BEGUN_MIB);
}

static int end(struct trace *trace, const struct trace_event *event, struct begun_spans *open)
{
	if (!open || !open->count)
		return trace_skip(trace, "end of a span that has not begun");

	struct begun *begun = open->at[--open->count];
	struct gpuprof_event *span = &trace->draft.event;

	*span = begun->event;
	span->attributes = memcpy(trace->draft.attributes, begun->attributes,
				  span->attribute_count * sizeof(*span->attributes));
	add_args(&trace->draft, event->args);
	if (__builtin_sub_overflow(event->start_ns, span->start_ns, &span->duration_ns))
		span->duration_ns = -1;

	const int status = trace->import->write(trace->import, span);

	trace->begun_size -= begun->size + sizeof(*open) + (open->count ? 0 : LONGEST_KEY);
	free(begun);
	return status;
}

/* The map cannot remove a key, so those of the operations that have ended go all at once. */
static void drop_ended(struct trace *trace)
{
	struct map old = trace->operations;

	trace->operations = (struct map){0};
	vec_each (item, &old.values) {
		struct begun_spans *open = *item;
		const char *key = map_key(open);

		if (open->count)
			*(struct begun_spans *)map_get(&trace->operations, key, strlen(key),
						       sizeof(*open), NULL) = *open;
		else
			vec_free(open);
	}
	map_free(&old);
	trace->kept_operations = trace->operations.values.count;
}

/* Such a span belongs to no thread, and is known by its category and id. */
static int read_operation(struct trace *trace, const struct trace_event *event, bool begins)
{
	const struct gpuprof_import *import = trace->import;
	const struct json_field *local = field_find(event->members, "id2");
	const struct json_field *id = local ? local : field_find(event->members, "id");
	const uint32_t process = trace_process_of(trace, event, false);
	char key[LONGEST_KEY];

	snprintf(key, sizeof(key), "%u %.*s %.100s %.200s", process,
		 id ? (int)MIN(id->length, 100) : 0, id ? id->text : "", event->category,
		 event->name);
	if (!begins)
		return process ? end(trace, event, map_find(&trace->operations, key, strlen(key)))
			       : trace_write(trace, event, 0);
	if (trace->operations.values.count > trace->kept_operations + MOST_STALE_OPERATIONS)
		drop_ended(trace);
	trace->draft.event.label = import->label(import, "async", event->name, 0);
	return begin(
		trace, event,
		import->track(import, process, 0, *event->category ? event->category : "async"),
		map_get(&trace->operations, key, strlen(key), sizeof(struct begun_spans), NULL));
}

/* Each member of "args" is a series of its own. */
static int read_counter(struct trace *trace, const struct trace_event *event)
{
	const struct gpuprof_import *import = trace->import;
	const uint32_t track =
		import->track(import, trace_process_of(trace, event, false), 0, "counters");
	const struct json_field *id = field_find(event->members, "id");
	struct gpuprof_event *counter = &trace->draft.event;
	int status = track ? 0 : trace_write(trace, event, track);

	counter->kind = GPUPROF_COUNTER;
	for (size_t i = 0; i < event->args.count && !status; i++) {
		const struct json_field *series = &event->args.at[i];
		const bool plain =
			field_is(series, "value") || strcmp(series->key, event->name) == 0;
		char name[LONGEST_KEY];

		if (!field_real(series, &counter->value)) {
			trace_skip(trace, "counter that is not a number");
			continue;
		}
		snprintf(name, sizeof(name), "%.200s%s%.*s%s%.200s", event->name, id ? " " : "",
			 id ? (int)MIN(id->length, 100) : 0, id ? id->text : "", plain ? "" : " ",
			 plain ? "" : series->key);
		counter->label = import->counter_label(import, name, "");
		status = trace_write(trace, event, track);
	}
	return status;
}

static int read_on_thread(struct trace *trace, const struct trace_event *event)
{
	struct trace_thread *thread = trace_thread_of(trace, event, false);

	if (event->phase == 'E')
		return thread->track ? end(trace, event, &thread->begun)
				     : trace_write(trace, event, 0);
	if (event->phase == 'B' || event->phase == 'X')
		torch_annotation(&trace->torch, &trace->draft, event->name);
	else
		trace->draft.event.label =
			trace->import->label(trace->import, "mark", event->name, 0);
	if (event->phase == 'B')
		return begin(trace, event, thread->track, &thread->begun);
	add_args(&trace->draft, event->args);
	return trace_write(trace, event, thread->track);
}

int chrome_event(struct trace *trace, const struct trace_event *event)
{
	char kind[] = "event of phase ?";

	if (strchr("XBEiInR", event->phase))
		return read_on_thread(trace, event);
	if (strchr("beSF", event->phase))
		return read_operation(trace, event, event->phase == 'b' || event->phase == 'S');
	if (event->phase == 'C')
		return read_counter(trace, event);
	kind[sizeof(kind) - 2] = event->phase;
	return trace_skip(trace, strchr("stf", event->phase) ? "flow arrow" : kind);
}

static int close_all(struct trace *trace, struct begun_spans *open, bool on_thread, int status)
{
	vec_each (begun, open) {
		(*begun)->event.treatment |= GPUPROF_EVENT_OPEN;
		if (!on_thread)
			trace_skip(trace, "asynchronous span without an end");
		else if (!status)
			status = trace->import->write(trace->import, &(*begun)->event);
		free(*begun);
	}
	vec_free(open);
	return status;
}

int chrome_finish(struct trace *trace, int status)
{
	vec_each (thread, &trace->threads.values)
		status = close_all(trace, &((struct trace_thread *)*thread)->begun, true, status);
	vec_each (open, &trace->operations.values)
		close_all(trace, *open, false, status);
	map_free(&trace->operations);
	return status;
}
