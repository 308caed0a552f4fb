/* Sorts a trace's events into Kineto's and the others, and keeps its processes and threads. */
#include "trace.h"

#include "stream.h"

#include <errno.h>

#define MOST_STRANGERS 1000U
#define MOST_NAMES 65536U
#define LONGEST_NAME 255
/* Numbers for names lie above every pid of Linux, and below INT32_MAX. */
#define FIRST_NAMED (INT64_C(1) << 30)
#define MAIN_PROCESS ((uint64_t)INT64_MIN)
#define WHOLE_PROCESS INT64_MIN

static void keep_name(struct trace *trace, struct identity identity, const char *name)
{
	if (!name || trace->names.values.count >= MOST_NAMES)
		return;

	char **kept = map_get(&trace->names, &identity, sizeof(identity), sizeof(*kept), NULL);

	free(*kept);
	*kept = xstrndup(name, LONGEST_NAME);
}

static int64_t number_of(struct trace *trace, const struct json_field *field)
{
	int64_t number = 0;

	if (field_integer(field, &number) || !field)
		return number;
	if (trace->numbers.values.count >= MOST_NAMES &&
	    !map_find(&trace->numbers, field->text, MIN(field->length, LONGEST_NAME)))
		return FIRST_NAMED + MOST_NAMES;
	return FIRST_NAMED +
	       map_number(&trace->numbers, field->text, MIN(field->length, LONGEST_NAME), NULL);
}

static const char *name_in(const struct json_field *field)
{
	int64_t number = 0;

	return field_integer(field, &number) ? NULL : field_text(field);
}

uint32_t trace_main_process(struct trace *trace)
{
	if (!trace->main_process) {
		trace->main_process = trace->import->process(trace->import, MAIN_PROCESS, 0, NULL);
		trace->main_came_first = true;
	}
	return trace->main_process;
}

uint32_t trace_process_of(struct trace *trace, const struct trace_event *event, bool of_kineto)
{
	const struct gpuprof_import *import = trace->import;
	const int64_t pid = number_of(trace, event->pid);
	const bool is_main = of_kineto && !trace->main_has_pid;
	uint32_t *id = map_get(&trace->processes, &pid, sizeof(pid), sizeof(*id), NULL);

	if (!*id)
		*id = import->process(import,
				      is_main && trace->main_process ? MAIN_PROCESS : (uint64_t)pid,
				      (int32_t)(pid & INT32_MAX), name_in(event->pid));
	if (is_main && !trace->main_process)
		trace->main_process = *id;
	trace->main_has_pid |= is_main;
	return *id;
}

struct trace_thread *trace_thread_of(struct trace *trace, const struct trace_event *event,
				     bool of_kineto)
{
	const struct identity identity = {number_of(trace, event->pid),
					  number_of(trace, event->tid)};
	struct trace_thread *thread =
		map_get(&trace->threads, &identity, sizeof(identity), sizeof(*thread), NULL);

	if (thread->track && (trace->main_has_pid || !of_kineto))
		return thread;

	/* Some tracers give a pthread_t, whose low bits alone would be the same for many threads.
	 */
	const int32_t tid = identity.tid >= 0 && identity.tid < INT32_MAX
				    ? (int32_t)identity.tid
				    : (int32_t)(FIRST_NAMED + MOST_NAMES +
						(int64_t)trace->threads.values.count);

	thread->process = trace_process_of(trace, event, of_kineto);
	if (!thread->track)
		thread->track = trace->import->thread(trace->import, thread->process, tid,
						      name_in(event->tid));
	thread->tid = tid;
	return thread;
}

int trace_write(struct trace *trace, const struct trace_event *event, uint32_t track)
{
	trace->draft.event.track = track;
	trace->draft.event.start_ns = event->start_ns;
	trace->draft.event.duration_ns = event->duration_ns;
	return trace->import->write(trace->import, &trace->draft.event);
}

int trace_skip(const struct trace *trace, const char *kind)
{
	trace->import->skip(trace->import, kind, 1);
	return 0;
}

static void read_metadata(struct trace *trace, const struct trace_event *event)
{
	const int64_t pid = number_of(trace, event->pid);
	const char *name = field_text(field_find(event->args, "name"));

	if (strcmp(event->name, "process_name") == 0)
		keep_name(trace, (struct identity){pid, WHOLE_PROCESS}, name);
	else if (strcmp(event->name, "thread_name") == 0)
		keep_name(trace, (struct identity){pid, number_of(trace, event->tid)}, name);
}

static void give_name(const struct trace *trace, const struct identity *identity, const char *name)
{
	const struct gpuprof_import *import = trace->import;
	const struct trace_thread *thread = map_find(&trace->threads, identity, sizeof(*identity));
	const uint32_t *process =
		map_find(&trace->processes, &identity->pid, sizeof(identity->pid));

	if (thread)
		import->thread(import, thread->process, thread->tid, name);
	else if (process && identity->tid == WHOLE_PROCESS)
		import->process(import,
				*process == trace->main_process && trace->main_came_first
					? MAIN_PROCESS
					: (uint64_t)identity->pid,
				0, name);
}

static int read_event(void *context, const struct json_item *item)
{
	struct trace *trace = context;
	struct trace_event event = {
		.category = "", .name = "", .members = item->members, .args = item->args};
	const struct json_field *start = NULL, *duration = NULL;
	int status = 0;

	for (size_t i = 0; i < item->members.count; i++) {
		const struct json_field *field = &item->members.at[i];

		if (field_is(field, "ph") && field->type == JSON_TEXT)
			event.phase = *field->text;
		else if (field_is(field, "cat") && field->type == JSON_TEXT)
			event.category = field->text;
		else if (field_is(field, "name") && field->type == JSON_TEXT)
			event.name = field->text;
		else if (field_is(field, "pid"))
			event.pid = field;
		else if (field_is(field, "tid"))
			event.tid = field;
		else if (field_is(field, "ts"))
			start = field;
		else if (field_is(field, "dur"))
			duration = field;
	}
	trace->strangers = event.phase ? 0 : trace->strangers + 1;
	if (trace->strangers == MOST_STRANGERS)
		return trace->host->fail(
			trace->host, EINVAL,
			"it is JSON, but not a trace: 1,000 items in a row have no \"ph\"");
	/* Some writers end the array with {}, to be rid of the last comma. */
	if (!event.phase)
		return item->members.count ? trace_skip(trace, "event without a phase") : 0;
	if (event.phase == 'M') {
		read_metadata(trace, &event);
		return 0;
	}
	if (kineto_repeats(&event))
		return 0;
	if (!field_microseconds(start, &event.start_ns) ||
	    (event.phase == 'X' && !field_microseconds(duration, &event.duration_ns)))
		return trace_skip(trace, "event without a time");
	draft_begin(&trace->draft);
	return kineto_event(trace, &event, &status) ? status : chrome_event(trace, &event);
}

int trace_import(const struct gpuprof_host *host, const struct gpuprof_import *import)
{
	struct trace trace = {host, import, {import}, .rank = -1};
	const struct stream_reader reader = {&trace, read_event, kineto_keys, kineto_member};
	const int status = chrome_finish(&trace, stream_read(host, import, &reader));

	kineto_finish(&trace);
	devices_finish(&trace);
	vec_each (item, &trace.names.values) {
		char **name = *item;

		give_name(&trace, map_key(name), *name);
		free(*name);
	}
	torch_free(&trace.torch);
	map_free(&trace.processes);
	map_free(&trace.threads);
	map_free(&trace.names);
	map_free(&trace.numbers);
	return status;
}
