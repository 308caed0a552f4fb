/*
 * Paraver's three files. A process is a task, and each flat lane is one of its threads. The header
 * needs the rows and the end, so a first pass finds them.
 */
#include "../common/lanes.h"
#include "host/heap.h"

#include <inttypes.h>
#include <math.h>
#include <time.h>

enum sibling {
	PCF,
	ROW,
};

enum event_type {
	EVENT_NAME = 91000000,
	EVENT_BYTES,
	EVENT_CORRELATION,
	EVENT_MESSAGE,
	EVENT_WARNING,
	EVENT_FAILED,
	EVENT_WEIGHT,
	EVENT_FIRST_COUNTER = 92000000,
};

/* A state is its index plus one. Paraver's ready-made views take 1 for useful work. */
static const struct {
	const char *category, *title, *colour;
} states[] = {
	{GPUPROF_CATEGORY_KERNEL, "Kernel", "0,0,255"},
	{GPUPROF_CATEGORY_H2D, "Copy to the device", "0,170,110"},
	{GPUPROF_CATEGORY_D2H, "Copy from the device", "230,140,0"},
	{GPUPROF_CATEGORY_D2D, "Copy within the device", "0,170,200"},
	{GPUPROF_CATEGORY_API, "Runtime call", "150,110,220"},
	{GPUPROF_CATEGORY_HOST, "Marked range", "150,150,150"},
	{GPUPROF_CATEGORY_DUAL, "Marked range on the device", "110,130,160"},
	{NULL, "Other", "220,80,120"},
};

struct row {
	uint32_t task, thread;
	/* Of a counter, whose values are written times 10 to the `exponent`: */
	double largest;
	bool fractional;
	int exponent;
};

struct ending {
	int64_t time_ns;
	uint32_t lane;
};

static inline bool is_earlier(const struct ending *a, const struct ending *b)
{
	return a->time_ns < b->time_ns;
}

DEFINE_HEAP(ending_heap, struct ending, is_earlier)

struct trace {
	FILE *out, *labels_out;
	struct buffer text, labels, name;
	struct lanes lanes;
	VEC(struct row) rows; /* by lane */
	VEC(const struct gpuprof_label *) names; /* by id */
	struct ending_heap endings;
	int64_t end_ns;
	int64_t cut_ns; /* the length of the run between the cuts */
	uint64_t texts; /* warnings, then messages, so far */
};

static int survey(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct trace *trace = context;

	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *record = records[i];

		if (!is_drawable(record))
			continue;

		const uint32_t lane = lanes_place(&trace->lanes, record);
		struct row *row = vec_slot(&trace->rows, lane);

		trace->end_ns = MAX(trace->end_ns, record->start_ns + span_ns(record));
		if (record->kind == GPUPROF_SPAN) {
			*vec_slot(&trace->names, record->label->id) = record->label;
		} else if (record->kind == GPUPROF_COUNTER) {
			row->largest = fmax(row->largest, fabs(record->value));
			row->fractional |= record->value != floor(record->value);
		}
	}
	return 0;
}

static int take_window(void *context, const struct gpuprof_cell *row)
{
	struct trace *trace = context;
	const int64_t wall_ns = row[1].as.integer;

	trace->end_ns = row[0].as.integer;
	trace->cut_ns = (row[3].present ? MIN(row[3].as.integer, wall_ns) : wall_ns) -
			(row[2].present ? row[2].as.integer : 0);
	return 0;
}

/* The window leaves out pauses, but the timeline has them. */
static int take_gap(void *context, const struct gpuprof_cell *row)
{
	struct trace *trace = context;

	if (strcmp(row[0].as.text, GPUPROF_GAP_BUDGET) != 0)
		trace->end_ns += MAX(MIN(row[1].as.integer, trace->cut_ns - trace->end_ns), 0);
	return 0;
}

static void add_own_line(struct buffer *buffer, const char *text)
{
	const size_t start = buffer->count;

	buffer_line(buffer, text);
	/* Paraver's reader wants a label after every value. */
	while (buffer->count > start && buffer->at[buffer->count - 1] == ' ')
		buffer->count--;
	buffer_add(buffer, buffer->count > start ? "\n" : "(empty)\n");
}

/* Numbers the rows, and writes the header and the .row file. A trace has at least one row. */
static int put_model(struct trace *trace, FILE *row_file)
{
	uint32_t *order = lanes_in_order(&trace->lanes);
	const struct gpuprof_process *process = NULL;
	struct buffer tasks = {0}, threads = {0};
	VEC(uint32_t) sizes = {0};
	const time_t now = time(NULL);
	struct tm local;
	char date[32];

	for (size_t i = 0; i < trace->rows.count; i++) {
		const struct lane *lane = &trace->lanes.all.at[order[i]];

		if (!i || lane->track->process != process) {
			process = lane->track->process;
			*vec_add(&sizes) = 0;
			add_process_name(&trace->name, process);
			buffer_format(&trace->name, " (pid %" PRId32 ")", process->pid);
			add_own_line(&tasks, buffer_take(&trace->name));
		}
		trace->rows.at[order[i]].task = (uint32_t)sizes.count;
		trace->rows.at[order[i]].thread = ++sizes.at[sizes.count - 1];
		add_lane_name(&trace->name, lane);
		if (lane->depth)
			buffer_format(&trace->name, " (%" PRIu32 ")", lane->depth + 1);
		add_own_line(&threads, buffer_take(&trace->name));
	}
	if (!sizes.count) {
		*vec_add(&sizes) = 1;
		buffer_add(&tasks, "gpuprof\n");
		buffer_add(&threads, "nothing was recorded\n");
	}
	buffer_format(&trace->labels, "LEVEL TASK SIZE %zu\n%s\nLEVEL THREAD SIZE %zu\n%s",
		      sizes.count, buffer_take(&tasks), MAX(trace->rows.count, 1),
		      buffer_take(&threads));
	strftime(date, sizeof(date), "%d/%m/%Y at %H:%M", localtime_r(&now, &local));
	buffer_format(&trace->text, "#Paraver (%s):%" PRId64 "_ns:0:1:%zu", date, trace->end_ns,
		      sizes.count);
	for (size_t i = 0; i < sizes.count; i++)
		buffer_format(&trace->text, "%c%" PRIu32 ":0", i ? ',' : '(', sizes.at[i]);
	buffer_add(&trace->text, ")\n");
	free(order);
	free(tasks.at);
	free(threads.at);
	free(sizes.at);
	return buffer_write(&trace->labels, row_file);
}

static void begin_type(struct buffer *labels, uint32_t type, const char *title)
{
	buffer_format(labels, "\nEVENT_TYPE\n0 %" PRIu32 " ", type);
	add_own_line(labels, title);
}

static void label_counter(struct trace *trace, uint32_t number)
{
	struct row *row = &trace->rows.at[number];

	/* Values are integers, so keep nine digits of the largest. */
	if (row->fractional || row->largest > 1e18)
		row->exponent = MIN(8 - (int)floor(log10(row->largest)), 300);
	add_lane_name(&trace->name, &trace->lanes.all.at[number]);
	if (row->exponent)
		buffer_format(&trace->name, " x 1e%d", row->exponent);
	begin_type(&trace->labels, EVENT_FIRST_COUNTER + number, buffer_take(&trace->name));
}

static void put_labels(struct trace *trace)
{
	struct buffer *labels = &trace->labels;

	buffer_add(labels, "DEFAULT_OPTIONS\n\nLEVEL THREAD\nUNITS NANOSEC\n\nSTATES\n0 Idle\n");
	for (size_t i = 0; i < LENGTH(states); i++)
		buffer_format(labels, "%zu %s\n", i + 1, states[i].title);
	buffer_add(labels, "\nSTATES_COLOR\n0 {235,235,235}\n");
	for (size_t i = 0; i < LENGTH(states); i++)
		buffer_format(labels, "%zu {%s}\n", i + 1, states[i].colour);
	begin_type(labels, EVENT_NAME, "Name");
	buffer_add(labels, "VALUES\n0 End\n");
	for (size_t i = 0; i < trace->names.count; i++) {
		if (!trace->names.at[i])
			continue;
		buffer_format(labels, "%zu ", i + 1);
		add_own_line(labels, trace->names.at[i]->name);
	}
	begin_type(labels, EVENT_BYTES, "Bytes");
	begin_type(labels, EVENT_CORRELATION, "Correlation");
	begin_type(labels, EVENT_FAILED, "Failed");
	begin_type(labels, EVENT_WEIGHT, "Sample weight x 1e3");
	for (uint32_t i = 0; i < trace->rows.count; i++) {
		if (trace->lanes.all.at[i].family == FAMILY_COUNTER)
			label_counter(trace, i);
	}
}

static void add_field(struct buffer *text, int64_t value)
{
	buffer_add(text, ":");
	buffer_integer(text, value);
}

static void add_pair(struct buffer *text, uint32_t type, int64_t value)
{
	add_field(text, type);
	add_field(text, value);
}

/* `head` is the kind of record, no cpu, and the one application. */
static void begin_line(struct buffer *text, const char *head, const struct row *row,
		       int64_t time_ns)
{
	buffer_add(text, head);
	add_field(text, row->task);
	add_field(text, row->thread);
	add_field(text, time_ns);
}

static void put_event(struct buffer *text, const struct row *row, int64_t time_ns, uint32_t type,
		      int64_t value)
{
	begin_line(text, "2:0:1", row, time_ns);
	add_pair(text, type, value);
	buffer_add(text, "\n");
}

static void put_endings(struct trace *trace, int64_t until_ns)
{
	while (trace->endings.count && trace->endings.at[0].time_ns <= until_ns) {
		const struct ending ending = ending_heap_pop(&trace->endings);

		put_event(&trace->text, &trace->rows.at[ending.lane], ending.time_ns, EVENT_NAME,
			  0);
	}
}

static void put_span(struct trace *trace, const struct gpuprof_record *span, uint32_t lane)
{
	struct buffer *text = &trace->text;
	const int64_t end_ns = span->start_ns + span_ns(span);
	uint32_t state = 0;

	while (states[state].category && strcmp(states[state].category, span->label->category) != 0)
		state++;
	begin_line(text, "1:0:1", &trace->rows.at[lane], span->start_ns);
	add_field(text, end_ns);
	add_field(text, state + 1);
	begin_line(text, "\n2:0:1", &trace->rows.at[lane], span->start_ns);
	add_pair(text, EVENT_NAME, span->label->id + 1);
	if (span->bytes)
		add_pair(text, EVENT_BYTES, (int64_t)MIN(span->bytes, INT64_MAX));
	if (span->correlation)
		add_pair(text, EVENT_CORRELATION, (int64_t)span->correlation);
	if (span->status)
		add_pair(text, EVENT_FAILED, 1);
	if (weight_of(span) > 0)
		add_pair(text, EVENT_WEIGHT, llround(span->value * 1e3));
	buffer_add(text, "\n");
	ending_heap_push(&trace->endings, (struct ending){end_ns, lane});
}

/* Texts are values with labels, which go to the .pcf as they come. */
static void put_text(struct trace *trace, const struct row *row, int64_t time_ns, uint32_t type,
		     const char *text)
{
	if (!trace->texts) {
		begin_type(&trace->labels, type, type == EVENT_WARNING ? "Warning" : "Message");
		buffer_add(&trace->labels, "VALUES\n");
	}
	buffer_format(&trace->labels, "%" PRIu64 " ", ++trace->texts);
	add_own_line(&trace->labels, text ? text : "");
	put_event(&trace->text, row, time_ns, type, (int64_t)trace->texts);
}

static int put_warning(void *context, const struct gpuprof_cell *row)
{
	put_text(context, &(struct row){1, 1}, 0, EVENT_WARNING, row->as.text);
	return 0;
}

static int flush(struct trace *trace)
{
	const int status = buffer_write(&trace->text, trace->out);

	return status ? status : buffer_write(&trace->labels, trace->labels_out);
}

static int put_records(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct trace *trace = context;

	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *record = records[i];

		if (!is_drawable(record))
			continue;

		const uint32_t lane = lanes_place(&trace->lanes, record);
		const struct row *row = vec_slot(&trace->rows, lane);

		put_endings(trace, record->start_ns);
		if (record->kind == GPUPROF_SPAN)
			put_span(trace, record, lane);
		else if (record->kind == GPUPROF_MESSAGE)
			put_text(trace, row, record->start_ns, EVENT_MESSAGE, record->text);
		else
			put_event(&trace->text, row, record->start_ns, EVENT_FIRST_COUNTER + lane,
				  llround(record->value * pow(10, row->exponent)));
	}
	return flush(trace);
}

static int put_trace(struct trace *trace, const struct gpuprof_report *report)
{
	int status =
		table_read(report, "run",
			   (const char *const[]){"window_ns", "wall_ns", "from_ns", "to_ns", NULL},
			   take_window, trace);

	if (!status)
		status = table_read(report, "unrecorded",
				    (const char *const[]){"cause", "duration_ns", NULL}, take_gap,
				    trace);
	if (!status)
		status = report->records(report, 0, INT64_MAX, survey, trace);
	if (!status)
		status = put_model(trace, report->siblings[ROW]);
	if (status)
		return status;
	put_labels(trace);
	status = read_warnings(report, put_warning, trace);
	trace->texts = 0;
	lanes_rewind(&trace->lanes);
	if (!status)
		status = report->records(report, 0, INT64_MAX, put_records, trace);
	put_endings(trace, INT64_MAX);
	buffer_add(&trace->labels, "\n");
	return status ? status : flush(trace);
}

static int write_paraver(const struct gpuprof_host *host, const struct gpuprof_report *report)
{
	struct trace trace = {report->out, report->siblings[PCF], .lanes.flat = true};
	int status = require_one_run(host, report);

	if (!status)
		status = put_trace(&trace, report);
	free(trace.text.at);
	free(trace.labels.at);
	free(trace.name.at);
	free(trace.rows.at);
	free(trace.names.at);
	free(trace.endings.at);
	lanes_free(&trace.lanes);
	return status;
}

static const struct gpuprof_sink sink = {
	.size = sizeof(sink),
	.write = write_paraver,
	.extensions = (const char *const[]){".prv", NULL},
	.siblings = (const char *const[]){[PCF] = ".pcf", [ROW] = ".row", NULL},
};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,
	.name = "paraver",
	.summary = "a trace for Paraver: .prv, .pcf and .row",
	.sink = &sink,
};
