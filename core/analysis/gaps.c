/* Keeps each process's gaps and stretches in order, and looks them up by time. */
#include "analysis/gaps.h"

#include "capture/format/facts.h"
#include "host/tables.h"

/* Bounds what a damaged capture can claim. */
#define MOST_COMMANDS 1e15

static struct process_gaps *open_process(struct gaps *gaps, const struct gpuprof_process *process)
{
	struct process_gaps **found = vec_slot(&gaps->processes, process->id);

	if (!*found)
		*found = xcalloc(1, sizeof(**found));
	(*found)->process = process;
	return *found;
}

struct sampling *gaps_sampling(const struct process_gaps *process, const char *backend)
{
	for (size_t i = 0; process && i < process->samplings.count; i++) {
		if (strcmp(process->samplings.at[i]->backend, backend) == 0)
			return process->samplings.at[i];
	}
	return NULL;
}

static struct sampling *open_sampling(struct process_gaps *process,
				      const struct gpuprof_record *record)
{
	struct sampling *sampling = gaps_sampling(process, record->label->backend);

	if (sampling)
		return sampling;
	sampling = *vec_add(&process->samplings) = xcalloc(1, sizeof(*sampling));
	sampling->backend = record->label->backend;
	sampling->counted = record->flags & GPUPROF_UNTIMED;
	return sampling;
}

/* Of its part in the cut. */
static struct amount commands_of(const struct gpuprof_record *record)
{
	const struct gpuprof_attribute *least =
		record_attribute(record, GPUPROF_GAP_LEAST, GPUPROF_ATTRIBUTE_UINT);
	const struct gpuprof_attribute *most =
		record_attribute(record, GPUPROF_GAP_MOST, GPUPROF_ATTRIBUTE_UINT);
	const double usual = record->value > 0 ? MIN(record->value, MOST_COMMANDS) : 0;
	const double part =
		record->whole_ns > 0 ? (double)record->duration_ns / (double)record->whole_ns : 1;

	return (struct amount){usual * part,
			       (least ? MIN((double)least->as.uint, usual) : usual) * part,
			       (most ? MAX((double)most->as.uint, usual) : usual) * part};
}

/* The pieces of one gap follow each other closely. */
static void add_gap(struct process_gaps *process, struct trace_gap gap)
{
	struct trace_gap *last =
		process->gaps.count ? &process->gaps.at[process->gaps.count - 1] : NULL;

	gap.reach_ns = MAX(gap.time.end_ns, last ? last->reach_ns : 0);
	if (!last || gap.time.start_ns > last->time.end_ns || last->backend != gap.backend ||
	    strcmp(last->cause, gap.cause) != 0) {
		*vec_add(&process->gaps) = gap;
		return;
	}
	last->time.end_ns = MAX(last->time.end_ns, gap.time.end_ns);
	last->reach_ns = gap.reach_ns;
	amount_add(&last->commands, gap.commands);
}

/* A stretch stands for the gaps before it, since it begins at a random point after them. */
static void add_stretch(struct sampling *sampling, const struct gpuprof_record *record)
{
	const double commands = commands_of(record).usual;

	if (commands < 1 || record->duration_ns < record->whole_ns / 2)
		return;
	*vec_add(&sampling->stretches) =
		(struct traced_stretch){{record->start_ns, record->start_ns + record->duration_ns},
					commands,
					sampling->unplaced,
					sampling->unplaced.usual};
	sampling->unplaced = (struct amount){0};
}

void gaps_take(void *context, const struct gpuprof_record *record)
{
	struct gaps *gaps = context;
	const struct gpuprof_label *label = record->label;
	const bool of_budget = strcmp(label->name, GPUPROF_GAP_BUDGET) == 0;

	/* Without stretches, the analysis makes do with the untimed commands. */
	if (record->flags & GPUPROF_UNTIMED && !gaps->has_stretches)
		return;

	struct process_gaps *process = open_process(gaps, record->track->process);

	if (record->kind == GPUPROF_STRETCH) {
		add_stretch(open_sampling(process, record), record);
		return;
	}
	add_gap(process, (struct trace_gap){
				 .time = {record->start_ns, record->start_ns + record->duration_ns},
				 .cause = label->name,
				 .backend = *label->backend ? label->backend : NULL,
				 .of_budget = of_budget,
				 .commands = commands_of(record)});
	if (of_budget)
		amount_add(&open_sampling(process, record)->unplaced, commands_of(record));
	gaps->of_budget |= of_budget;
}

/* A part of one will do for estimates, but the step is better found from all of the calls. */
static void note_stretch(void *context, const struct gpuprof_record *record)
{
	*(bool *)context |=
		record->kind == GPUPROF_STRETCH &&
		(record->duration_ns >= record->whole_ns || !(record->flags & GPUPROF_UNTIMED));
}

static int stop_if_found(void *context, const struct gpuprof_record *const *records, size_t count)
{
	return *(const bool *)context;
}

/* Only blocks that reach beyond the cut need to be read. */
static bool holds_stretch(const struct pipeline *pipeline)
{
	const int64_t from_ns = pipeline->cut.from_ns, to_ns = pipeline->cut.to_ns;
	struct period unsure = {INT64_MAX, 0};
	struct pipeline part;
	bool found = false;

	vec_each (block, &pipeline->source->blocks) {
		if (!(block->header.flags & BLOCK_HAS_STRETCHES) || block->first_ns >= to_ns ||
		    block->last_ns < from_ns)
			continue;
		if ((block->first_ns >= from_ns || !from_ns) && block->last_ns < to_ns)
			return true;
		unsure.start_ns = MIN(unsure.start_ns, MAX(block->first_ns, from_ns) - from_ns);
		unsure.end_ns = MAX(unsure.end_ns, MIN(block->last_ns, to_ns - 1) - from_ns + 1);
	}
	pipeline_narrow(&part, pipeline, 0, INT64_MAX);
	part.on_gap = note_stretch;
	part.gap_context = &found;
	pipeline_read(&part, unsure.start_ns, unsure.end_ns, stop_if_found, &found);
	pipeline_close(&part);
	return found;
}

void gaps_listen(struct gaps *gaps, struct pipeline *pipeline)
{
	gaps->has_stretches = holds_stretch(pipeline);
	pipeline->on_gap = gaps_take;
	pipeline->gap_context = gaps;
}

static int by_start(const void *left, const void *right)
{
	return COMPARE(((const struct trace_gap *)left)->time.start_ns,
		       ((const struct trace_gap *)right)->time.start_ns);
}

/* A pause has its record once it is over. One that never was lasts until the run's end. */
static void add_last_pause(struct gaps *gaps, const struct pipeline *pipeline,
			   const struct source_process *process)
{
	const int64_t since_ns = facts_number(&process->facts, "paused_since_ns", 0);
	const int64_t start_ns = MAX(
		MIN(since_ns, TIME_LIMIT) + process->capture->shift_ns - pipeline->cut.from_ns, 0);
	const int64_t end_ns = pipeline_window_ns(pipeline);
	int64_t reach_ns = 0;

	if (since_ns <= 0 || start_ns >= end_ns || process->is_sampler || process->left_out ||
	    !facts_number(&process->facts, "gaps", 0))
		return;

	struct process_gaps *own = open_process(gaps, &process->public);

	*vec_add(&own->gaps) = (struct trace_gap){{start_ns, end_ns}, .cause = GPUPROF_GAP_PAUSED};
	vec_sort(&own->gaps, by_start);
	vec_each (gap, &own->gaps)
		gap->reach_ns = reach_ns = MAX(reach_ns, gap->time.end_ns);
}

void gaps_finish(struct gaps *gaps, struct pipeline *pipeline)
{
	pipeline->on_gap = NULL;
	vec_each (process, &pipeline->source->processes)
		add_last_pause(gaps, pipeline, *process);
	vec_each (process, &gaps->processes) {
		for (size_t i = 0; *process && i < (*process)->samplings.count; i++) {
			struct sampling *sampling = (*process)->samplings.at[i];

			if (!sampling->stretches.count)
				continue;
			amount_add(&sampling->stretches.at[sampling->stretches.count - 1].weight,
				   sampling->unplaced);
			sampling->unplaced = (struct amount){0};
		}
	}
}

static bool concerns(const struct trace_gap *gap, const char *backend)
{
	return !backend || !gap->backend || strcmp(gap->backend, backend) == 0;
}

struct overlap gaps_overlap(const struct process_gaps *process, const char *backend,
			    struct period time, bool of_budget_too)
{
	const size_t end = process ? COUNT_BEFORE(&process->gaps, time.end_ns) : 0;
	struct overlap overlap = {{time.start_ns, time.start_ns}};
	size_t first = end;

	while (first && process->gaps.at[first - 1].reach_ns > time.start_ns)
		first--;
	for (; first < end; first++) {
		const struct trace_gap *gap = &process->gaps.at[first];
		const int64_t from_ns = MAX(gap->time.start_ns, overlap.bounds.end_ns);
		const int64_t to_ns = MIN(gap->time.end_ns, time.end_ns);

		if (to_ns <= from_ns || (gap->of_budget && !of_budget_too) ||
		    !concerns(gap, backend))
			continue;
		if (!overlap.total_ns)
			overlap.bounds.start_ns = from_ns;
		overlap.bounds.end_ns = to_ns;
		overlap.total_ns += to_ns - from_ns;
	}
	return overlap;
}

bool gaps_hold(const struct process_gaps *process, const char *backend, int64_t time_ns)
{
	for (size_t i = COUNT_BEFORE(&process->gaps, time_ns + 1);
	     i-- > 0 && process->gaps.at[i].reach_ns > time_ns;) {
		const struct trace_gap *gap = &process->gaps.at[i];

		if (gap->of_budget && gap->time.end_ns > time_ns && concerns(gap, backend))
			return true;
	}
	return false;
}

struct traced_stretch *sampling_stretch_by(const struct sampling *sampling, int64_t time_ns)
{
	const size_t count = sampling ? COUNT_BEFORE(&sampling->stretches, time_ns + 1) : 0;

	return count ? &sampling->stretches.at[count - 1] : NULL;
}

struct traced_stretch *sampling_stretch_at(const struct sampling *sampling, int64_t time_ns)
{
	struct traced_stretch *stretch = sampling_stretch_by(sampling, time_ns);

	return stretch && time_ns < stretch->time.end_ns ? stretch : NULL;
}

void gaps_free(struct gaps *gaps)
{
	vec_each (process, &gaps->processes) {
		if (!*process)
			continue;
		vec_each (sampling, &(*process)->samplings) {
			vec_free(&(*sampling)->stretches);
			free(*sampling);
		}
		vec_free(&(*process)->samplings);
		vec_free(&(*process)->gaps);
		free(*process);
	}
	vec_free(&gaps->processes);
}
