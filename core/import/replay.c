/*
 * Goes through each process's events in the order of time, and keeps the spans that are open on
 * each thread. Those give a call its range and its stack, and a command takes both from its call.
 * A thread's frames are also sampled, since the analysis explains idle time by samples.
 *
 * Spans need not nest. A range begins inside the frame of one call, such as __enter__, and ends
 * inside that of another.
 */
#include "import/replay.h"

#include "base/log.h"

#include <inttypes.h>
#include <stdio.h>

#define MOST_DEPTH 1024U
/* A few frames of a real trace outlast the span that they began in. */
#define MOST_OUTLASTING 32U
#define SAMPLE_PERIOD_NS 100000
#define GENERATION 131072U
#define MOST_DESCRIPTIONS 16384U

struct open_span {
	int64_t end_ns;
	int64_t first_end_ns; /* of it and those below it */
	uint64_t range; /* the innermost */
	uint64_t own_range; /* that, if it does not come from the spans below */
	uint32_t location;
	uint32_t callers; /* the latest that an event gave */
	uint32_t stack; /* if `resolved`. Few frames' stacks are ever needed */
	bool resolved, delegated;
	bool rooted; /* its stack does not come from the spans below */
};

struct description {
	uint64_t bytes, attribute_count;
	struct gpuprof_attribute attributes[GPUPROF_MAX_ATTRIBUTES];
};

struct thread {
	const struct gpuprof_track *track;
	VEC(struct open_span) open;
	int64_t next_sample_ns;
	const struct description *description;
	bool serves; /* it has done another thread's work */
};

/* Of a call, for its commands; or of an origin. */
struct cause {
	const struct gpuprof_label *label;
	const struct description *description;
	const char *direction;
	uint64_t range, bytes;
	uint32_t stack, callers;
};

/* Keeps at least the latest GENERATION of them. */
struct causes {
	struct map young, old;
};

struct replay {
	struct intake *intake;
	struct import_blocks *blocks;
	const struct gpuprof_label *sample_label;
	const char *range_category, *origin_key, *origin_line_key, *direction_key;
	struct map descriptions;
	VEC(struct thread *) threads; /* by track id */
	/* Of the current process: */
	VEC(struct thread *) own_threads;
	struct thread *principal;
	struct causes calls, origins;
	uint64_t ranges;
};

static struct cause *remember(struct causes *causes, uint64_t id)
{
	if (causes->young.values.count == GENERATION) {
		map_free(&causes->old);
		causes->old = causes->young;
		causes->young = (struct map){0};
	}
	return map_get(&causes->young, &id, sizeof(id), sizeof(struct cause), NULL);
}

static const struct cause *recall(const struct causes *causes, uint64_t id)
{
	const struct cause *cause = id ? map_find(&causes->young, &id, sizeof(id)) : NULL;

	return cause || !id ? cause : map_find(&causes->old, &id, sizeof(id));
}

static void forget(struct causes *causes)
{
	map_free(&causes->young);
	map_free(&causes->old);
}

static uint32_t push_frame(const struct replay *replay, uint32_t callers, uint32_t location)
{
	const struct gpuprof_import *import = &replay->intake->public;

	return import->stack(import, callers, location);
}

static uint32_t stack_of(const struct replay *replay, struct thread *thread)
{
	struct open_span *open = thread->open.at;
	size_t known = thread->open.count;

	while (known && !open[known - 1].resolved)
		known--;

	uint32_t stack = known ? open[known - 1].stack : 0;

	for (; known < thread->open.count; known++) {
		stack = open[known].stack = push_frame(replay, stack, open[known].location);
		open[known].resolved = true;
	}
	return stack;
}

/* The thread's stack is as it is now until then. */
static void sample_until(struct replay *replay, struct thread *thread, int64_t time_ns)
{
	const int64_t first_ns = thread->next_sample_ns;

	if (first_ns >= time_ns)
		return;

	const int64_t looks = (time_ns - 1 - first_ns) / SAMPLE_PERIOD_NS + 1;
	const uint32_t stack = stack_of(replay, thread);
	struct gpuprof_record sample = {.kind = GPUPROF_SAMPLE,
					.start_ns = first_ns,
					.duration_ns = (looks - 1) * SAMPLE_PERIOD_NS,
					.label = replay->sample_label,
					.track = thread->track,
					.value = (double)looks * SAMPLE_PERIOD_NS};

	thread->next_sample_ns += looks * SAMPLE_PERIOD_NS;
	if (stack)
		import_blocks_add(replay->blocks, &sample, stack);
}

static struct open_span innermost(const struct thread *thread)
{
	return thread->open.count ? thread->open.at[thread->open.count - 1] : (struct open_span){0};
}

/* Puts a span on top. The caller has made room. */
static void stack_up(struct thread *thread, struct open_span span)
{
	const struct open_span *below =
		thread->open.count ? &thread->open.at[thread->open.count - 1] : NULL;

	span.first_end_ns = below ? MIN(span.end_ns, below->first_end_ns) : span.end_ns;
	span.range = span.own_range || !below ? span.own_range : below->range;
	span.resolved = span.rooted;
	thread->open.at[thread->open.count++] = span;
}

/* Takes out the spans that have ended by then. Those above them stay open, up to a limit. */
static void close_spans(struct thread *thread, int64_t time_ns)
{
	const size_t count = thread->open.count;

	while (thread->open.count &&
	       thread->open.at[thread->open.count - 1].first_end_ns <= time_ns)
		thread->open.count--;

	const size_t most = thread->open.count + MOST_OUTLASTING;

	for (size_t i = thread->open.count; i < count && thread->open.count < most; i++) {
		if (thread->open.at[i].end_ns > time_ns)
			stack_up(thread, thread->open.at[i]);
	}
}

static void advance(struct replay *replay, struct thread *thread, int64_t time_ns)
{
	while (thread->open.count) {
		const int64_t end_ns = thread->open.at[thread->open.count - 1].first_end_ns;

		if (end_ns > time_ns)
			break;
		sample_until(replay, thread, end_ns);
		close_spans(thread, end_ns);
	}
	sample_until(replay, thread, time_ns);
}

static struct thread *thread_of(struct replay *replay, const struct gpuprof_track *track)
{
	struct thread **thread = vec_slot(&replay->threads, track->id);

	if (!*thread) {
		*thread = *vec_add(&replay->own_threads) = xcalloc(1, sizeof(**thread));
		(*thread)->track = track;
		(*thread)->next_sample_ns = replay->intake->first_ns;
		if (!replay->principal && track->tid == track->process->pid)
			replay->principal = *thread;
	}
	return *thread;
}

/* Old traces have stacks only on operators. The origin's then stands in for that of the wait. */
static void take_over(struct replay *replay, struct thread *thread, const struct item *item,
		      struct open_span *around)
{
	struct thread *principal = replay->principal;
	const struct cause *origin = recall(&replay->origins, item->link);

	if (!principal || principal == thread || stack_of(replay, thread))
		return;
	advance(replay, principal, item->start_ns);
	if (!around->range)
		around->range = around->own_range = innermost(principal).range;
	around->stack = stack_of(replay, principal);
	if (!around->stack && origin)
		around->stack = origin->callers;
	around->rooted = around->delegated = thread->serves = true;
}

/* What the span goes on from, as if that were a span around it. */
static struct open_span surroundings(struct replay *replay, struct thread *thread,
				     const struct item *item)
{
	struct open_span around = innermost(thread);

	around.rooted = false;
	around.own_range = 0;
	/* Between its tasks, such a thread runs their hooks. */
	if ((item->treatment & GPUPROF_EVENT_DELEGATED || thread->serves) && !around.delegated)
		take_over(replay, thread, item, &around);
	/* Spans with the same callers lie inside each other's frames. */
	if (item->callers && item->callers != around.callers) {
		around.callers = around.stack = item->callers;
		around.rooted = true;
	}
	return around;
}

static void add_text(struct gpuprof_record *record, struct gpuprof_attribute *attributes,
		     const char *key, const char *text)
{
	if (record->attribute_count < GPUPROF_MAX_ATTRIBUTES)
		attributes[record->attribute_count++] =
			(struct gpuprof_attribute){key, GPUPROF_ATTRIBUTE_TEXT, {.text = text}};
}

/* The innermost frame in the user's own code, or NULL. */
static const struct gpuprof_location *own_line(const struct intake *intake, uint32_t stack)
{
	const struct intake_stack *frame = intake_at(&intake->stacks, stack);

	for (size_t depth = 0; frame && depth < MOST_DEPTH; depth++) {
		const struct gpuprof_location *location =
			intake_at(&intake->locations, frame->location);

		if (location->flags & GPUPROF_LOCATION_OWN && location->file)
			return location;
		frame = intake_at(&intake->stacks, frame->callers);
	}
	return NULL;
}

static void write_delegated(struct replay *replay, struct gpuprof_record record,
			    const struct cause *origin)
{
	struct gpuprof_attribute attributes[GPUPROF_MAX_ATTRIBUTES];
	const struct gpuprof_location *line = own_line(replay->intake, origin->stack);
	char place[512];

	memcpy(attributes, record.attributes, record.attribute_count * sizeof(*attributes));
	record.attributes = attributes;
	add_text(&record, attributes, replay->origin_key, origin->label->name);
	if (line) {
		snprintf(place, sizeof(place), "%.480s:%" PRIu32, line->file, line->line);
		add_text(&record, attributes, replay->origin_line_key, place);
	}
	import_blocks_add(replay->blocks, &record, 0);
}

static void write_range(struct replay *replay, struct gpuprof_record span, uint64_t outer,
			bool ends)
{
	struct gpuprof_record edge = {.kind = RECORD_RANGE_END,
				      .start_ns = span.start_ns + span.duration_ns,
				      .label = span.label,
				      .track = span.track,
				      .correlation = outer,
				      .range = span.range};
	struct gpuprof_record begin = edge;

	begin.kind = RECORD_RANGE_BEGIN;
	begin.start_ns = span.start_ns;
	begin.attributes = span.attributes;
	begin.attribute_count = span.attribute_count;
	import_blocks_add(replay->blocks, &begin, 0);
	if (ends)
		import_blocks_add(replay->blocks, &edge, 0);
}

static const struct description *describe(struct replay *replay, const struct item *item)
{
	struct description key = {item->bytes, item->attribute_count};
	const size_t attributes = item->attribute_count * sizeof(*item->attributes);
	const size_t size = offsetof(struct description, attributes) + attributes;

	memcpy(key.attributes, item->attributes, attributes);

	const void *kept = replay->descriptions.values.count < MOST_DESCRIPTIONS
				   ? map_get(&replay->descriptions, &key, size, 0, NULL)
				   : map_find(&replay->descriptions, &key, size);

	return kept ? map_key(kept) : NULL;
}

static const char *direction_of(const struct replay *replay, const struct item *call)
{
	const struct gpuprof_attribute *first = call->attributes;

	for (const struct gpuprof_attribute *at = first; at < first + call->attribute_count; at++) {
		if (at->key == replay->direction_key && at->type == GPUPROF_ATTRIBUTE_TEXT)
			return at->as.text;
	}
	return NULL;
}

static void write_thread_span(struct replay *replay, struct thread *thread, const struct item *item,
			      struct gpuprof_record *span)
{
	const bool call = span->label->role || item->correlation;
	const struct cause cause = {
		span->label,
		thread->description,
		call ? direction_of(replay, item) : NULL,
		span->range,
		span->bytes,
		call || item->treatment & GPUPROF_EVENT_ORIGIN ? stack_of(replay, thread) : 0,
		item->callers};
	const struct cause *origin = item->treatment & GPUPROF_EVENT_DELEGATED
					     ? recall(&replay->origins, item->link)
					     : NULL;

	if (item->correlation)
		*remember(&replay->calls, item->correlation) = cause;
	/* The bytes of a call are its commands', and must not count twice. */
	if (span->label->role != GPUPROF_ROLE_ALLOCATION &&
	    span->label->role != GPUPROF_ROLE_COLLECTIVE)
		span->bytes = 0;
	if (origin)
		write_delegated(replay, *span, origin);
	else
		import_blocks_add(replay->blocks, span, call ? cause.stack : 0);
	if (item->treatment & GPUPROF_EVENT_ORIGIN) {
		*remember(&replay->origins, item->link) = cause;
		/* A backward pass may run parts of the forward one again. */
		if (!innermost(thread).delegated)
			replay->principal = thread;
	}
}

static void play_on_thread(struct replay *replay, const struct item *item,
			   struct gpuprof_record *span)
{
	struct thread *thread = thread_of(replay, span->track);
	const bool endless = item->treatment & GPUPROF_EVENT_OPEN;
	const bool is_range = span->label && span->label->category == replay->range_category;

	advance(replay, thread, item->start_ns);

	struct open_span open = surroundings(replay, thread, item);
	const uint64_t outer = open.range;

	open.end_ns = endless ? replay->intake->last_ns : item->start_ns + item->duration_ns;
	open.location = item->location;
	if (is_range)
		open.own_range = ++replay->ranges;
	span->range = is_range ? open.own_range : outer;
	if (open.rooted)
		open.stack = push_frame(replay, open.stack, open.location);
	if (thread->open.count < MOST_DEPTH) {
		vec_reserve(&thread->open, thread->open.count + 1);
		stack_up(thread, open);
	}
	if (item->treatment & GPUPROF_EVENT_DESCRIBES)
		thread->description = describe(replay, item);
	if (is_range)
		write_range(replay, *span, outer, !endless);
	else if (span->label)
		write_thread_span(replay, thread, item, span);
}

static void play_command(struct replay *replay, const struct item *item,
			 struct gpuprof_record command)
{
	const struct cause *call = recall(&replay->calls, item->correlation);
	const struct description *description = call ? call->description : NULL;
	const struct gpuprof_label *label = command.label;
	struct gpuprof_attribute attributes[GPUPROF_MAX_ATTRIBUTES];

	command.range = call ? call->range : 0;
	if (call && item->treatment & GPUPROF_EVENT_AS_CALLED) {
		const char *const texts[] = {call->label->name,
					     call->direction ? call->direction : label->category,
					     label->backend, label->unit};

		command.label = catalog_label_of(&replay->intake->catalog, texts);
		command.bytes = command.bytes ? command.bytes : call->bytes;
	}
	if (description && label->role == GPUPROF_ROLE_COLLECTIVE && !command.bytes) {
		const size_t own = command.attribute_count;
		const size_t more = MIN(description->attribute_count, GPUPROF_MAX_ATTRIBUTES - own);

		memcpy(attributes, command.attributes, own * sizeof(*attributes));
		memcpy(attributes + own, description->attributes, more * sizeof(*attributes));
		command.attributes = attributes;
		command.attribute_count = (uint32_t)(own + more);
		command.bytes = description->bytes;
	}
	import_blocks_add(replay->blocks, &command, call ? call->stack : 0);
}

static void play(struct replay *replay, const struct item *item)
{
	const struct intake *intake = replay->intake;
	struct gpuprof_record record = {
		.kind = item->kind,
		.flags = item->flags,
		.attribute_count = item->attribute_count,
		.start_ns = item->start_ns,
		.duration_ns = item->duration_ns,
		.label = intake_at(&intake->catalog.labels, item->label),
		.track = intake->tracks.values.at[item->track - 1],
		.bytes = item->bytes,
		.correlation = item->correlation,
		.value = item->kind == GPUPROF_COUNTER ? item->value : 0,
		.status = item->kind == GPUPROF_MESSAGE ? NULL : item->text,
		.text = item->kind == GPUPROF_MESSAGE ? item->text : NULL,
		.attributes = item->attributes,
	};

	if (item->kind == GPUPROF_SPAN && record.track->tid)
		play_on_thread(replay, item, &record);
	else if (record.label && gpuprof_is_command(&record))
		play_command(replay, item, record);
	else
		import_blocks_add(replay->blocks, &record, 0);
}

static void end_process(struct replay *replay)
{
	vec_each (thread, &replay->own_threads) {
		advance(replay, *thread, replay->intake->last_ns);
		vec_free(&(*thread)->open);
		free(*thread);
	}
	replay->own_threads.count = 0;
	replay->principal = NULL;
	replay->ranges = 0;
	forget(&replay->calls);
	forget(&replay->origins);
}

void import_replay(struct intake *intake, struct import_blocks *blocks)
{
	struct catalog *catalog = &intake->catalog;
	struct replay replay = {
		intake,
		blocks,
		catalog_label(catalog, GPUPROF_SAMPLE_UNKNOWN, "sample", intake->backend, ""),
		catalog_text(catalog, GPUPROF_CATEGORY_HOST),
		catalog_text(catalog, "origin"),
		catalog_text(catalog, "origin_line"),
		catalog_text(catalog, GPUPROF_CALL_DIRECTION),
	};
	uint32_t process = 0;
	uint64_t done = 0;

	for (const struct item *item; (item = sorter_next(intake->sorter)); done++) {
		if (item->key.group != process)
			end_process(&replay);
		process = item->key.group;
		play(&replay, item);
		if (done % GENERATION == 0)
			progress_update(done, intake->events);
	}
	end_process(&replay);
	map_free(&replay.descriptions);
	vec_free(&replay.threads);
	vec_free(&replay.own_threads);
}
