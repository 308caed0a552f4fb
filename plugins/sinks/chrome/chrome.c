/* Chrome's JSON trace format, an event to a line. */
#include "../common/identity.h"

#include <inttypes.h>

#define RECENT_FLOWS 1021

/* JSON that many events repeat, by the number of its lane or label. */
typedef VEC(char *) snippets;

struct trace {
	FILE *out;
	struct buffer json, name;
	struct lanes lanes;
	struct identities identities;
	snippets places, labels;
	struct map counters; /* their names, and pairs of a pid and a name */
	uint64_t recent_flows[RECENT_FLOWS];
	bool begun, warned;
};

static void begin_event(struct trace *trace, const char *phase)
{
	buffer_add(&trace->json, trace->begun ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
	buffer_add(&trace->json, phase);
	buffer_add(&trace->json, "\"");
	trace->begun = true;
}

static void add_microseconds(struct buffer *json, const char *key, int64_t ns)
{
	const uint32_t rest = (uint32_t)(ns % 1000);
	const char fraction[] = {'.', (char)('0' + rest / 100), (char)('0' + rest / 10 % 10),
				 (char)('0' + rest % 10)};

	buffer_add(json, key);
	buffer_integer(json, ns / 1000);
	buffer_bytes(json, fraction, sizeof(fraction));
	/* Perfetto multiplies a double by 1000 and truncates, which would lose a nanosecond. */
	if ((int64_t)((double)ns / 1000 * 1000) < ns)
		buffer_add(json, "01");
}

static void add_hexadecimal(struct buffer *json, uint64_t number)
{
	for (int shift = (63 - __builtin_clzll(number)) & ~3; shift >= 0; shift -= 4)
		buffer_bytes(json, &"0123456789abcdef"[number >> shift & 15], 1);
}

static void put_name(struct trace *trace, const char *what, uint32_t pid, uint32_t tid)
{
	begin_event(trace, "M");
	buffer_format(&trace->json,
		      ",\"name\":\"%s\",\"pid\":%" PRIu32 ",\"tid\":%" PRIu32
		      ",\"args\":{\"name\":",
		      what, pid, tid);
	json_text(&trace->json, buffer_take(&trace->name));
	buffer_add(&trace->json, "}}");
}

/* Returns the members that put an event in the lane. */
static char *describe_lane(struct trace *trace, uint32_t number)
{
	const struct lane *lane = &trace->lanes.all.at[number];
	struct buffer place = {0};
	bool added = false;
	const uint32_t pid = identity_pid(&trace->identities, lane->track->process, &added);
	const uint32_t tid = identity_tid(&trace->identities, lane, number);

	if (added) {
		add_identified_name(&trace->name, lane->track->process, pid);
		put_name(trace, "process_name", pid, 0);
	}
	buffer_format(&place, ",\"pid\":%" PRIu32 ",\"tid\":%" PRIu32, pid, tid);
	add_lane_name(&trace->name, lane);
	if (lane->family == FAMILY_COUNTER) {
		const uint32_t key[] = {
			pid, map_number(&trace->counters, trace->name.at, trace->name.count, NULL)};

		/* Counters of one name in a process are told apart by their id. */
		map_number(&trace->counters, key, sizeof(key), &added);
		if (!added)
			buffer_format(&place, ",\"id\":\"%" PRIu32 "\"", number);
		buffer_add(&place, ",\"name\":");
		json_text(&place, buffer_take(&trace->name));
	} else {
		if (lane->depth)
			buffer_format(&trace->name, " (%" PRIu32 ")", lane->depth + 1);
		put_name(trace, "thread_name", pid, tid);
	}
	buffer_take(&place);
	return place.at;
}

static const char *label_members(struct trace *trace, const struct gpuprof_label *label)
{
	char **members = vec_slot(&trace->labels, label->id);

	if (!*members) {
		struct buffer json = {0};

		buffer_add(&json, ",\"cat\":");
		json_text(&json, label->category);
		buffer_add(&json, ",\"name\":");
		json_text(&json, label->name);
		buffer_take(&json);
		*members = json.at;
	}
	return *members;
}

static void put_flow(struct trace *trace, const struct gpuprof_record *span, const char *place)
{
	const uint64_t flow = flow_of(span);
	uint64_t *recent = &trace->recent_flows[flow % RECENT_FLOWS];

	/* Calls within a call may share its correlation, and an arrow starts only once. */
	if (!flow || (!span->track->device && *recent == flow))
		return;
	*recent = flow;
	begin_event(trace, span->track->device ? "f" : "s");
	buffer_add(&trace->json, place);
	add_microseconds(&trace->json, ",\"ts\":", span->start_ns);
	buffer_add(&trace->json, ",\"cat\":\"launch\",\"name\":\"launch\",\"id\":\"0x");
	add_hexadecimal(&trace->json, flow);
	buffer_add(&trace->json, span->track->device ? "\",\"bp\":\"e\"}" : "\"}");
}

static void put_slice(struct trace *trace, const struct gpuprof_record *record, const char *place)
{
	struct buffer *json = &trace->json;
	struct gpuprof_attribute details[MAX_DETAILS];
	const size_t count = details_of(record, true, details);

	begin_event(trace, record->kind == GPUPROF_SPAN ? "X" : "i");
	buffer_add(json, place);
	add_microseconds(json, ",\"ts\":", record->start_ns);
	if (record->kind == GPUPROF_SPAN)
		add_microseconds(json, ",\"dur\":", span_ns(record));
	buffer_add(json, label_members(trace, record->label));
	if (count) {
		buffer_add(json, ",\"args\":");
		json_attributes(json, details, count);
	}
	buffer_add(json, "}");
	put_flow(trace, record, place);
}

static void put_sample(struct trace *trace, const struct gpuprof_record *sample, const char *place)
{
	begin_event(trace, "C");
	buffer_add(&trace->json, place);
	add_microseconds(&trace->json, ",\"ts\":", sample->start_ns);
	buffer_add(&trace->json, ",\"args\":{\"value\":");
	buffer_real(&trace->json, sample->value);
	buffer_add(&trace->json, "}}");
}

static int put_records(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct trace *trace = context;

	for (size_t i = 0; i < count; i++) {
		if (!is_drawable(records[i]))
			continue;

		const uint32_t lane = lanes_place(&trace->lanes, records[i]);
		char **place = vec_slot(&trace->places, lane);

		if (!*place)
			*place = describe_lane(trace, lane);
		if (records[i]->kind == GPUPROF_COUNTER)
			put_sample(trace, records[i], *place);
		else
			put_slice(trace, records[i], *place);
	}
	return buffer_write(&trace->json, trace->out);
}

static int put_warning(void *context, const struct gpuprof_cell *row)
{
	struct trace *trace = context;

	if (!trace->warned) {
		buffer_add(&trace->name, "gpuprof");
		put_name(trace, "process_name", WARNINGS_PID, 0);
		buffer_add(&trace->name, "warnings");
		put_name(trace, "thread_name", WARNINGS_PID, WARNINGS_PID);
	}
	trace->warned = true;
	begin_event(trace, "i");
	buffer_format(&trace->json,
		      ",\"pid\":%u,\"tid\":%u,\"ts\":0,\"cat\":\"warning\",\"name\":", WARNINGS_PID,
		      WARNINGS_PID);
	json_text(&trace->json, row->as.text);
	buffer_add(&trace->json, "}");
	return 0;
}

static void free_snippets(snippets *all)
{
	for (size_t i = 0; i < all->count; i++)
		free(all->at[i]);
	free(all->at);
}

static int write_chrome(const struct gpuprof_host *host, const struct gpuprof_report *report)
{
	struct trace trace = {.out = report->out};
	int status = require_one_run(host, report);

	buffer_add(&trace.json, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
	if (!status)
		status = report->records(report, 0, INT64_MAX, put_records, &trace);
	if (!status)
		status = read_warnings(report, put_warning, &trace);
	buffer_add(&trace.json, "\n]}\n");
	if (!status)
		status = buffer_write(&trace.json, trace.out);
	free(trace.json.at);
	free(trace.name.at);
	free_snippets(&trace.places);
	free_snippets(&trace.labels);
	map_free(&trace.counters);
	lanes_free(&trace.lanes);
	identities_free(&trace.identities);
	return status;
}

static const struct gpuprof_sink sink = {
	.size = sizeof(sink),
	.write = write_chrome,
	.extensions = (const char *const[]){".trace.json", ".chrome.json", NULL},
};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,
	.name = "chrome",
	.summary = "a trace in Chrome's JSON format",
	.sink = &sink,
};
