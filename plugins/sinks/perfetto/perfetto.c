/* Perfetto's own format: a run of TracePackets, all of one sequence. */
#include "../common/identity.h"
#include "../common/protobuf.h"
#include "host/places.h"

/* Field numbers and values, from Perfetto's schema. */
enum {
	TRACE_PACKET = 1,

	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE = 10,
	PACKET_EVENT = 11,
	PACKET_INTERNED = 12,
	PACKET_FLAGS = 13,
	PACKET_TRACK = 60,
	FLAG_STATE_CLEARED = 1,
	FLAG_NEEDS_STATE = 2,

	TRACK_UUID = 1,
	TRACK_NAME = 2,
	TRACK_PROCESS = 3,
	TRACK_THREAD = 4,
	TRACK_PARENT = 5,
	TRACK_COUNTER = 8,
	PROCESS_PID = 1,
	PROCESS_ARGUMENT = 2,
	PROCESS_NAME = 6,
	THREAD_PID = 1,
	THREAD_TID = 2,
	THREAD_NAME = 5,
	COUNTER_UNIT_NAME = 6,

	EVENT_CATEGORY_IID = 3,
	EVENT_ANNOTATION = 4,
	EVENT_TYPE = 9,
	EVENT_NAME_IID = 10,
	EVENT_TRACK = 11,
	EVENT_CATEGORY = 22,
	EVENT_NAME = 23,
	EVENT_VALUE = 44,
	EVENT_FLOW = 47,
	TYPE_BEGIN = 1,
	TYPE_END = 2,
	TYPE_INSTANT = 3,
	TYPE_COUNTER = 4,

	ANNOTATION_NAME_IID = 1,
	ANNOTATION_UINT = 3,
	ANNOTATION_INT = 4,
	ANNOTATION_DOUBLE = 5,
	ANNOTATION_TEXT = 6,
	ANNOTATION_TEXT_IID = 17,

	INTERNED_CATEGORY = 1,
	INTERNED_NAME = 2,
	INTERNED_ANNOTATION_NAME = 3,
	INTERNED_ANNOTATION_TEXT = 29,
	ENTRY_IID = 1,
	ENTRY_TEXT = 2,
};

/* A lane's uuid is its number plus one. */
#define PROCESS_UUID(pid) ((uint64_t)(pid) << 32)
#define WARNINGS_UUID (PROCESS_UUID(WARNINGS_PID) + 1)
#define MOST_FRAMES 1024

struct trace {
	FILE *out;
	struct buffer packets, name;
	struct lanes lanes;
	struct identities identities;
	size_t described; /* lanes */
	VEC(bool) labels_interned;
	struct map keys, texts;
	VEC(uint32_t) stack_iids;
	bool warned;
};

static size_t begin_packet(struct buffer *out, uint32_t flags)
{
	const size_t packet = proto_begin(out, TRACE_PACKET);

	proto_number(out, PACKET_SEQUENCE, 1);
	if (flags)
		proto_number(out, PACKET_FLAGS, flags);
	return packet;
}

/* The packet, and the track or event in it. */
struct nest {
	size_t packet, inner;
};

static struct nest begin_track(struct buffer *out, uint64_t uuid)
{
	const size_t packet = begin_packet(out, 0), track = proto_begin(out, PACKET_TRACK);

	proto_number(out, TRACK_UUID, uuid);
	return (struct nest){packet, track};
}

static struct nest begin_event(struct buffer *out, int64_t time_ns, uint64_t uuid, uint32_t type)
{
	const bool named = type == TYPE_BEGIN || type == TYPE_INSTANT;
	const size_t packet = begin_packet(out, named ? FLAG_NEEDS_STATE : 0);

	proto_number(out, PACKET_TIMESTAMP, (uint64_t)time_ns);

	const size_t event = proto_begin(out, PACKET_EVENT);

	proto_number(out, EVENT_TYPE, type);
	proto_number(out, EVENT_TRACK, uuid);
	return (struct nest){packet, event};
}

static void end_nest(struct buffer *out, struct nest nest)
{
	proto_end(out, nest.inner);
	proto_end(out, nest.packet);
}

static void describe_process(struct buffer *out, uint32_t pid, const char *name,
			     const char *const *command)
{
	const struct nest track = begin_track(out, PROCESS_UUID(pid));
	const size_t process = proto_begin(out, TRACK_PROCESS);

	proto_number(out, PROCESS_PID, pid);
	proto_text(out, PROCESS_NAME, name);
	for (; command && *command; command++)
		proto_text(out, PROCESS_ARGUMENT, *command);
	proto_end(out, process);
	end_nest(out, track);
}

/* Lanes of one track have one name, by which Perfetto's UI draws them together. */
static void describe_lane(struct trace *trace, uint32_t number)
{
	struct buffer *out = &trace->packets;
	const struct lane *lane = &trace->lanes.all.at[number];
	const struct gpuprof_process *process = lane->track->process;
	bool added = false;
	const uint32_t pid = identity_pid(&trace->identities, process, &added);
	const uint32_t tid = identity_tid(&trace->identities, lane, number);

	if (added) {
		add_identified_name(&trace->name, process, pid);
		describe_process(out, pid, buffer_take(&trace->name), process->command);
	}
	add_lane_name(&trace->name, lane);

	const struct nest track = begin_track(out, number + 1);

	if (tid < FIRST_MADE_UP_ID) {
		const size_t thread = proto_begin(out, TRACK_THREAD);

		proto_number(out, THREAD_PID, pid);
		proto_number(out, THREAD_TID, tid);
		proto_text(out, THREAD_NAME, buffer_take(&trace->name));
		proto_end(out, thread);
	} else {
		proto_number(out, TRACK_PARENT, PROCESS_UUID(pid));
		proto_text(out, TRACK_NAME, buffer_take(&trace->name));
	}
	if (lane->family == FAMILY_COUNTER) {
		const size_t counter = proto_begin(out, TRACK_COUNTER);

		proto_text(out, COUNTER_UNIT_NAME, lane->counter->unit);
		proto_end(out, counter);
	}
	end_nest(out, track);
}

static void define(struct buffer *out, uint32_t kind, uint64_t iid, const char *text)
{
	const size_t packet = begin_packet(out, FLAG_NEEDS_STATE);
	const size_t data = proto_begin(out, PACKET_INTERNED), entry = proto_begin(out, kind);

	proto_number(out, ENTRY_IID, iid);
	proto_text(out, ENTRY_TEXT, text);
	proto_end(out, entry);
	end_nest(out, (struct nest){packet, data});
}

/* One id stands for both the name and the category. */
static uint64_t label_iid(struct trace *trace, const struct gpuprof_label *label)
{
	bool *known = vec_slot(&trace->labels_interned, label->id);

	if (!*known) {
		define(&trace->packets, INTERNED_NAME, label->id + 1, label->name);
		define(&trace->packets, INTERNED_CATEGORY, label->id + 1, label->category);
	}
	*known = true;
	return label->id + 1;
}

static uint32_t text_iid(struct buffer *out, struct map *known, uint32_t kind, const char *text)
{
	bool added = false;
	const uint32_t iid = map_number(known, text, strlen(text), &added) + 1;

	if (added)
		define(out, kind, iid, text);
	return iid;
}

struct annotation {
	uint32_t key_iid, text_iid;
};

/* A message's texts seldom repeat, so they are not interned. */
static struct annotation annotate(struct trace *trace, const struct gpuprof_record *record,
				  const struct gpuprof_attribute *detail)
{
	struct buffer *out = &trace->packets;
	struct annotation ids = {
		text_iid(out, &trace->keys, INTERNED_ANNOTATION_NAME, detail->key)};

	if (detail->type == GPUPROF_ATTRIBUTE_TEXT && record->kind == GPUPROF_SPAN)
		ids.text_iid =
			text_iid(out, &trace->texts, INTERNED_ANNOTATION_TEXT, detail->as.text);
	return ids;
}

/* A frame on each line, innermost first. The text is written once, for all that have the stack. */
static uint32_t stack_iid(struct trace *trace, const struct gpuprof_stack *stack)
{
	uint32_t *iid = vec_slot(&trace->stack_iids, stack->id);

	if (*iid)
		return *iid;
	for (size_t depth = 0; stack && depth < MOST_FRAMES; stack = stack->caller, depth++) {
		char *title = location_title(stack->location);

		buffer_add(&trace->name, depth ? "\n" : "");
		buffer_line(&trace->name, title);
		free(title);
	}
	return *iid = text_iid(&trace->packets, &trace->texts, INTERNED_ANNOTATION_TEXT,
			       buffer_take(&trace->name));
}

static void put_annotation(struct buffer *out, struct annotation ids,
			   const struct gpuprof_attribute *detail)
{
	const size_t annotation = proto_begin(out, EVENT_ANNOTATION);

	proto_number(out, ANNOTATION_NAME_IID, ids.key_iid);
	if (ids.text_iid)
		proto_number(out, ANNOTATION_TEXT_IID, ids.text_iid);
	else if (detail->type == GPUPROF_ATTRIBUTE_TEXT)
		proto_text(out, ANNOTATION_TEXT, detail->as.text);
	else if (detail->type == GPUPROF_ATTRIBUTE_REAL)
		proto_double(out, ANNOTATION_DOUBLE, detail->as.real);
	else
		proto_number(out,
			     detail->type == GPUPROF_ATTRIBUTE_INT ? ANNOTATION_INT
								   : ANNOTATION_UINT,
			     detail->as.uint);
	proto_end(out, annotation);
}

/* The reader sorts by time and keeps the order of equals, so an end can follow its begin. */
static void put_slice(struct trace *trace, const struct gpuprof_record *record, uint64_t uuid)
{
	struct buffer *out = &trace->packets;
	struct gpuprof_attribute details[MAX_DETAILS];
	struct annotation ids[MAX_DETAILS], stack = {0};
	const size_t count = details_of(record, true, details);
	const uint64_t label = label_iid(trace, record->label), flow = flow_of(record);
	const int64_t length_ns = span_ns(record);

	for (size_t i = 0; i < count; i++)
		ids[i] = annotate(trace, record, &details[i]);
	if (record->stack)
		stack = (struct annotation){
			text_iid(out, &trace->keys, INTERNED_ANNOTATION_NAME, "stack"),
			stack_iid(trace, record->stack)};

	const struct nest event =
		begin_event(out, record->start_ns, uuid, length_ns ? TYPE_BEGIN : TYPE_INSTANT);

	proto_number(out, EVENT_NAME_IID, label);
	proto_number(out, EVENT_CATEGORY_IID, label);
	if (flow)
		proto_fixed(out, EVENT_FLOW, flow);
	for (size_t i = 0; i < count; i++)
		put_annotation(out, ids[i], &details[i]);
	if (stack.text_iid)
		put_annotation(out, stack, NULL);
	end_nest(out, event);
	if (length_ns)
		end_nest(out, begin_event(out, record->start_ns + length_ns, uuid, TYPE_END));
}

static void put_sample(struct buffer *out, const struct gpuprof_record *sample, uint64_t uuid)
{
	const struct nest event = begin_event(out, sample->start_ns, uuid, TYPE_COUNTER);

	proto_double(out, EVENT_VALUE, sample->value);
	end_nest(out, event);
}

static int put_records(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct trace *trace = context;

	for (size_t i = 0; i < count; i++) {
		if (!is_drawable(records[i]))
			continue;

		const uint32_t lane = lanes_place(&trace->lanes, records[i]);

		while (trace->described < trace->lanes.all.count)
			describe_lane(trace, (uint32_t)trace->described++);
		if (records[i]->kind == GPUPROF_COUNTER)
			put_sample(&trace->packets, records[i], lane + 1);
		else
			put_slice(trace, records[i], lane + 1);
	}
	return buffer_write(&trace->packets, trace->out);
}

static int put_warning(void *context, const struct gpuprof_cell *row)
{
	struct trace *trace = context;
	struct buffer *out = &trace->packets;

	if (!trace->warned) {
		describe_process(out, WARNINGS_PID, "gpuprof", NULL);

		const struct nest track = begin_track(out, WARNINGS_UUID);

		proto_number(out, TRACK_PARENT, PROCESS_UUID(WARNINGS_PID));
		proto_text(out, TRACK_NAME, "warnings");
		end_nest(out, track);
	}
	trace->warned = true;

	const struct nest event = begin_event(out, 0, WARNINGS_UUID, TYPE_INSTANT);

	proto_text(out, EVENT_CATEGORY, "warning");
	proto_text(out, EVENT_NAME, row->as.text);
	end_nest(out, event);
	return 0;
}

static int write_perfetto(const struct gpuprof_host *host, const struct gpuprof_report *report)
{
	struct trace trace = {.out = report->out};
	int status = require_one_run(host, report);

	proto_end(&trace.packets, begin_packet(&trace.packets, FLAG_STATE_CLEARED));
	if (!status)
		status = report->records(report, 0, INT64_MAX, put_records, &trace);
	if (!status)
		status = read_warnings(report, put_warning, &trace);
	if (!status)
		status = buffer_write(&trace.packets, trace.out);
	free(trace.packets.at);
	free(trace.name.at);
	free(trace.labels_interned.at);
	free(trace.stack_iids.at);
	lanes_free(&trace.lanes);
	identities_free(&trace.identities);
	map_free(&trace.keys);
	map_free(&trace.texts);
	return status;
}

static const struct gpuprof_sink sink = {
	.size = sizeof(sink),
	.write = write_perfetto,
	.extensions = (const char *const[]){".pftrace", ".perfetto-trace", ".perfetto", NULL},
	.flags = GPUPROF_SINK_NO_TERMINAL,
};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,
	.name = "perfetto",
	.summary = "a trace for Perfetto, in its own protobuf format",
	.sink = &sink,
};
