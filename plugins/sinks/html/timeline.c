/*
 * Writes the timeline's data.
 *
 * The first pass finds the lanes and the names. If the capture is too large for the page, the
 * second writes only the events of some windows, and sums up every lane in bins. Spans that are
 * much longer than a bin, and lanes with few events, are always written as they are.
 */
#include "timeline.h"

#include "../common/lanes.h"
#include "names.h"
#include "samples.h"
#include "stacks.h"
#include "summary.h"
#include "windows.h"

#include <inttypes.h>

#define ALL_BINS 320000
#define LANE_BINS 65536
/* A counter's bin takes more room, and fine ones tell less. */
#define BINS_PER_COUNTER_BIN 4
/* So that such spans add at most an event for this many bins. */
#define BINS_PER_EXACT_SPAN 8
#define DETAIL_BYTES_PER_EVENT 10
#define FEWEST_DETAIL_BYTES (1 << 20)
#define DETAILS_LEFT_OUT (-1)
#define EVENTS_PER_THREAD_SAMPLE 4

struct tally {
	uint64_t records;
	struct summary summary;
};

struct timeline {
	struct page *page;
	struct lanes lanes;
	VEC(struct tally) tallies; /* by lane */
	struct names names;
	struct windows windows;
	struct stacks stacks;
	struct samples thread_samples;
	uint64_t records, samples, written;
	int64_t end_ns, last_start_ns;
	size_t detail_size; /* of those that are kept */
	struct map details; /* JSON objects; the first is empty */
	size_t detail_limit;
	struct buffer scratch;
};

static int survey(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct timeline *timeline = context;

	if (count)
		windows_advance(&timeline->windows, records[0]->start_ns);
	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *record = records[i];

		stacks_survey(&timeline->stacks, record);
		if (UNLIKELY(record->kind == GPUPROF_SAMPLE))
			samples_survey(&timeline->thread_samples, record);
		if (!is_drawable(record))
			continue;

		const uint32_t lane = lanes_place(&timeline->lanes, record);

		vec_slot(&timeline->tallies, lane)->records++;
		timeline->records++;
		timeline->end_ns = MAX(timeline->end_ns, record->start_ns + span_ns(record));
		windows_survey(&timeline->windows, record);
		if (record->kind == GPUPROF_COUNTER)
			timeline->samples++;
		else
			names_survey(&timeline->names, record);
	}
	return 0;
}

/* Counters give way first. Returns the events that are left for the windows. */
static uint64_t plan_summaries(struct timeline *timeline, size_t all_bins, uint64_t events)
{
	const size_t counters = timeline->lanes.counter_lanes.count;
	const size_t bins = MIN(all_bins / (timeline->tallies.count - counters / 2), LANE_BINS);
	const uint64_t spans = timeline->records - timeline->samples;
	const bool spans_fit = spans <= events - events / 4;

	for (size_t i = 0; i < timeline->tallies.count; i++) {
		struct tally *tally = &timeline->tallies.at[i];
		const bool counter = timeline->lanes.all.at[i].family == FAMILY_COUNTER;

		if (tally->records > bins / BINS_PER_EXACT_SPAN && (counter || !spans_fit))
			summary_init(&tally->summary, timeline->end_ns,
				     counter ? bins / BINS_PER_COUNTER_BIN : bins);
	}
	return spans_fit ? events - spans : events;
}

static int64_t details_number(struct timeline *timeline, const struct gpuprof_record *record)
{
	struct gpuprof_attribute details[MAX_DETAILS];
	struct buffer *json = &timeline->scratch;
	const size_t count = details_of(record, false, details);
	/* A flood of messages must leave room for the spans' sizes and failures. */
	const size_t kept = record->kind == GPUPROF_MESSAGE ? timeline->detail_limit / 4 : 0;

	if (!count)
		return 0;
	if (timeline->detail_size > timeline->detail_limit - kept)
		return DETAILS_LEFT_OUT;
	json->count = 0;
	json_attributes(json, details, count);

	bool added = false;
	const uint32_t number = map_number(&timeline->details, json->at, json->count, &added);

	timeline->detail_size += added ? json->count : 0;
	return number;
}

static void add_event(struct timeline *timeline, const struct gpuprof_record *record, uint32_t lane,
		      uint32_t label)
{
	struct buffer *json = &timeline->page->json;

	if (timeline->written++)
		buffer_add(json, ",");
	buffer_unsigned(json, lane);
	add_field(json, record->start_ns - timeline->last_start_ns);
	add_field(json, span_ns(record));
	add_field(json, label);
	buffer_add(json, ",");
	if (record->kind == GPUPROF_COUNTER)
		buffer_format(json, "%.7g", record->value);
	else
		buffer_integer(json, details_number(timeline, record));
	add_field(json, record->kind == GPUPROF_MESSAGE || flow_of(record)
				? (int64_t)record->correlation
				: 0);
	add_field(json, stacks_number(&timeline->stacks, record));
	timeline->last_start_ns = record->start_ns;
}

static void place(struct timeline *timeline, const struct gpuprof_record *record)
{
	const uint32_t lane = lanes_place(&timeline->lanes, record);
	const bool sample = record->kind == GPUPROF_COUNTER;
	const struct name *name = sample ? NULL : names_count(&timeline->names, record);
	struct summary *summary = &vec_slot(&timeline->tallies, lane)->summary;
	const bool as_it_is = !summary->bins ||
			      (!sample && span_ns(record) >> summary->shift >= BINS_PER_EXACT_SPAN);

	if (as_it_is || windows_take(&timeline->windows, record))
		add_event(timeline, record, lane, sample ? 0 : name->number);
	if (!as_it_is && sample)
		summary_add_sample(summary, record);
	else if (!as_it_is)
		summary_add_span(summary, record, name);
}

static int put_events(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct timeline *timeline = context;

	if (count)
		windows_advance(&timeline->windows, records[0]->start_ns);
	for (size_t i = 0; i < count; i++) {
		if (is_drawable(records[i]))
			place(timeline, records[i]);
		else if (records[i]->kind == GPUPROF_SAMPLE)
			samples_take(&timeline->thread_samples, records[i],
				     stacks_number(&timeline->stacks, records[i]),
				     &timeline->windows);
	}
	return page_flush(timeline->page);
}

static void add_member(struct buffer *json, const char *key, const char *text)
{
	buffer_format(json, "\"%s\":", key);
	json_start(json, text, NAME_BYTES);
	buffer_add(json, ",");
}

static void add_lane(struct timeline *timeline, uint32_t number)
{
	static const char *const families[] = {"ranges", "spans",    "dual",
					       "states", "messages", "counter"};
	const struct lane *lane = &timeline->lanes.all.at[number];
	const struct gpuprof_track *track = lane->track;
	struct buffer *json = &timeline->page->json, *name = &timeline->scratch;

	name->count = 0;
	json_comma(json);
	buffer_format(json,
		      "{\"number\":%" PRIu32 ",\"process\":%" PRIu32 ",\"depth\":%" PRIu32 ",",
		      number, track->process->id, lane->depth);
	buffer_format(json, "\"track\":%" PRIu32 ",\"thread\":%" PRIu32 ",\"card\":%" PRIu32 ",",
		      track->id, samples_thread(&timeline->thread_samples, track),
		      track->device ? track->device->id + 1 : 0);
	buffer_format(json, "\"pid\":%" PRId32 ",\"rank\":%" PRId32 ",", track->process->pid,
		      track->process->rank);
	add_process_name(name, track->process);
	buffer_format(name, " (pid %" PRId32 ")", track->process->pid);
	add_member(json, "owner", buffer_take(name));
	if (track->device)
		add_device_name(name, track->device);
	add_member(json, "device", buffer_take(name));
	add_member(json, "host", track->process->host);
	add_member(json, "family", families[lane->family]);
	add_member(json, "name", lane->counter ? lane->counter->name : track->name);
	if (lane->counter)
		add_member(json, "unit", lane->counter->unit);
	if (lane->estimate)
		buffer_add(json, "\"estimate\":true,");
	add_summary(json, &timeline->tallies.at[number].summary, lane->counter);
	buffer_add(json, "}");
}

static void add_lanes(struct timeline *timeline)
{
	uint32_t *order = lanes_in_order(&timeline->lanes);

	buffer_add(&timeline->page->json, "[");
	for (size_t i = 0; i < timeline->lanes.all.count; i++)
		add_lane(timeline, order[i]);
	buffer_add(&timeline->page->json, "]");
	free(order);
}

static void add_details(struct buffer *json, const struct map *details)
{
	buffer_add(json, "[");
	vec_each (object, &details->values) {
		json_comma(json);
		buffer_add(json, map_key(*object));
	}
	buffer_add(json, "]");
}

/* The first pass, and the choice of what the page is to hold. */
static int plan(struct timeline *timeline, const struct gpuprof_report *run, uint64_t events)
{
	const uint32_t runs = timeline->page->runs;
	int status = windows_choose(&timeline->windows, run);

	if (!status)
		status = run->records(run, 0, INT64_MAX, survey, timeline);
	if (!status)
		status = stacks_choose(&timeline->stacks, run, runs);
	if (status)
		return status;
	names_choose(&timeline->names, runs);
	vec_each (lane, &timeline->lanes.all)
		samples_thread(&timeline->thread_samples, lane->track);
	samples_choose(&timeline->thread_samples, events / EVENTS_PER_THREAD_SAMPLE);
	if (timeline->records > events)
		events = plan_summaries(timeline, ALL_BINS / runs, events);
	windows_share(&timeline->windows, events);
	lanes_rewind(&timeline->lanes);
	return 0;
}

static int put_timeline(struct timeline *timeline, const struct gpuprof_report *run,
			uint64_t events)
{
	struct buffer *json = &timeline->page->json;
	int status = plan(timeline, run, events);

	if (status)
		return status;
	map_number(&timeline->details, "{}", 2, NULL);
	buffer_format(json, "{\"records\":%" PRIu64 ",\"end\":%" PRId64 ",\"events\":[",
		      timeline->records, timeline->end_ns);
	status = run->records(run, 0, INT64_MAX, put_events, timeline);
	buffer_add(json, "],\"lanes\":");
	add_lanes(timeline);
	buffer_add(json, ",\"labels\":");
	add_names(json, &timeline->names);
	buffer_add(json, ",\"fullNames\":");
	add_full_names(json, &timeline->names, timeline->page->runs);
	buffer_add(json, ",\"details\":");
	add_details(json, &timeline->details);
	buffer_add(json, ",\"windows\":");
	add_windows(json, &timeline->windows, timeline->end_ns);
	buffer_add(json, ",\"samples\":");
	add_samples(json, &timeline->thread_samples);
	buffer_add(json, ",\"stacks\":");
	add_stacks(timeline->page, &timeline->stacks);
	buffer_add(json, "}");
	return status;
}

int timeline_write(struct page *page, const struct gpuprof_report *run, uint64_t events)
{
	struct timeline timeline = {
		.page = page,
		.lanes = {.flat = true, .lenient = true},
		.detail_limit =
			MAX(MIN(events, UINT32_MAX) * DETAIL_BYTES_PER_EVENT, FEWEST_DETAIL_BYTES),
	};
	const int status = put_timeline(&timeline, run, events);

	for (size_t i = 0; i < timeline.tallies.count; i++)
		free(timeline.tallies.at[i].summary.bins);
	free(timeline.tallies.at);
	free(timeline.scratch.at);
	lanes_free(&timeline.lanes);
	names_free(&timeline.names);
	stacks_free(&timeline.stacks);
	samples_free(&timeline.thread_samples);
	map_free(&timeline.details);
	return status;
}
