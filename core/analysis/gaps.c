/* Keeps each process's gaps and stretches in order, and looks them up by time. */
#include "analysis/gaps.h"

#include "analysis/gap_debts.h"
#include "capture/format/facts.h"
#include "capture/read/pauses.h"

static struct process_gaps *open_process(struct gaps *gaps, const struct gpuprof_process *process)
{
	struct process_gaps **found = vec_slot(&gaps->processes, process->id);

	if (!*found)
		*found = xcalloc(1, sizeof(**found));
	(*found)->process = process;
	gaps->any = true;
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

struct sampling *gaps_open_sampling(struct gaps *gaps, const struct gpuprof_process *process,
				    const char *backend)
{
	struct process_gaps *own = open_process(gaps, process);
	struct sampling *sampling = gaps_sampling(own, backend);

	if (sampling)
		return sampling;
	sampling = *vec_add(&own->samplings) = xcalloc(1, sizeof(*sampling));
	sampling->backend = backend;
	return sampling;
}

/* Are they pieces of one gap? Those of other gaps may come between them. */
static bool continues(const struct trace_gap *first, const struct trace_gap *second)
{
	return second->time.start_ns <= first->time.end_ns && first->backend == second->backend &&
	       strcmp(first->cause, second->cause) == 0;
}

static void extend(struct trace_gap *gap, const struct trace_gap *piece)
{
	gap->time.end_ns = MAX(gap->time.end_ns, piece->time.end_ns);
	amount_add(&gap->commands, piece->commands);
}

/* Returns the index of the gap that has it now. */
static size_t place_gap(struct process_gaps *process, const struct trace_gap *gap)
{
	const size_t place = COUNT_BEFORE(&process->gaps, gap->time.start_ns + 1);

	for (size_t i = place; i-- > 0 && process->gaps.at[i].reach_ns >= gap->time.start_ns;) {
		if (continues(&process->gaps.at[i], gap)) {
			extend(&process->gaps.at[i], gap);
			return i;
		}
	}
	vec_reserve(&process->gaps, process->gaps.count + 1);
	memmove(&process->gaps.at[place + 1], &process->gaps.at[place],
		(process->gaps.count++ - place) * sizeof(*gap));
	process->gaps.at[place] = *gap;
	return place;
}

/* Pauses without a record are there from the start, so a piece may join later ones too. */
static void add_gap(struct process_gaps *process, struct trace_gap piece)
{
	const size_t index = place_gap(process, &piece);
	struct trace_gap *gaps = process->gaps.at, *gap = &gaps[index];
	size_t kept = index + 1, next = kept;

	for (; next < process->gaps.count && gaps[next].time.start_ns <= gap->time.end_ns; next++) {
		if (continues(gap, &gaps[next]))
			extend(gap, &gaps[next]);
		else
			gaps[kept++] = gaps[next];
	}
	if (kept < next)
		memmove(&gaps[kept], &gaps[next], (process->gaps.count - next) * sizeof(*gap));
	process->gaps.count -= next - kept;
	gap->reach_ns = MAX(gap->time.end_ns, index ? gap[-1].reach_ns : 0);
	for (size_t i = index + 1; i < kept; i++)
		gaps[i].reach_ns = MAX(gaps[i].reach_ns, gap->reach_ns);
}

/* A stretch stands for the gaps before it, since it begins at a random point after them. */
static void add_stretch(struct sampling *sampling, const struct gpuprof_record *record)
{
	const double commands = commands_in_cut(record).usual;

	if (commands < 1 || record->duration_ns < record->whole_ns / 2)
		return;
	gap_counts_settle(&sampling->counts, &sampling->unplaced);
	*vec_add(&sampling->stretches) =
		(struct traced_stretch){{record->start_ns, record->start_ns + record->duration_ns},
					commands,
					sampling->unplaced,
					sampling->unplaced.usual ? sampling->unplaced.most : 0,
					.is_part = record->duration_ns < record->whole_ns};
	sampling->unplaced = (struct amount){0};
}

/* What keep_last and max_size have left, on the clock of the cut. */
static struct period kept_time(const struct gaps *gaps, const struct source_capture *capture)
{
	return (struct period){MAX(capture_kept_from_ns(capture) - gaps->origin_ns, 0),
			       capture_kept_until_ns(capture) - gaps->origin_ns};
}

static void take_kept(struct gaps *gaps, const struct gpuprof_record *record)
{
	const struct gpuprof_label *label = record->label;
	const bool of_budget = strcmp(label->name, GPUPROF_GAP_BUDGET) == 0;
	struct process_gaps *process = open_process(gaps, record->track->process);
	struct sampling *sampling =
		of_budget || record->kind == GPUPROF_STRETCH
			? gaps_open_sampling(gaps, process->process, label->backend)
			: NULL;

	if (sampling)
		sampling->counted = record->flags & GPUPROF_UNTIMED;
	if (sampling && record->kind == GPUPROF_STRETCH) {
		add_stretch(sampling, record);
		return;
	}

	const struct amount commands =
		sampling ? gap_counts_take(&sampling->counts, record, gaps->adds_up)
			 : (struct amount){0};

	add_gap(process, (struct trace_gap){
				 .time = {record->start_ns, record->start_ns + record->duration_ns},
				 .cause = label->name,
				 .backend = *label->backend ? label->backend : NULL,
				 .of_budget = of_budget,
				 .commands = commands});
	if (sampling)
		amount_add(&sampling->unplaced, commands);
	gaps->of_budget |= of_budget;
}

/* A record that lasts for seconds can reach far beyond those that the capture has kept. */
void gaps_take(void *context, const struct gpuprof_record *record)
{
	struct gaps *gaps = context;
	const struct source_process *process = source_process_of(record->track->process);
	const struct period kept = kept_time(gaps, process->capture);
	struct gpuprof_record part = *record;

	/* Without stretches, the analysis makes do with the untimed commands. */
	if (record->flags & GPUPROF_UNTIMED && !gaps->has_stretches)
		return;
	part.start_ns = MAX(record->start_ns, kept.start_ns);
	part.duration_ns = MIN(record->start_ns + record->duration_ns, kept.end_ns) - part.start_ns;
	if (gaps->adds_up || part.duration_ns >= 0)
		take_kept(gaps, gaps->adds_up ? record : &part);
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

/* `process` is NULL for the run's own. */
static void add_pauses(struct gaps *gaps, const struct pipeline *pipeline,
		       const struct source_capture *capture, const struct gpuprof_process *process,
		       const period_vec *pauses)
{
	const int64_t shift_ns = capture->shift_ns - gaps->origin_ns;
	const struct period kept = kept_time(gaps, capture);
	const int64_t to_ns = MIN(kept.end_ns, pipeline_window_ns(pipeline));

	vec_each (pause, pauses) {
		const struct period time = {MAX(pause->start_ns + shift_ns, kept.start_ns),
					    MIN(pause->end_ns + shift_ns, to_ns)};

		if (time.start_ns >= time.end_ns)
			continue;
		add_gap(process ? open_process(gaps, process) : &gaps->of_run,
			(struct trace_gap){time, .cause = GPUPROF_GAP_PAUSED});
		gaps->any = true;
	}
}

/* Has it processes of the program, and do the cuts leave out all of them? */
static bool is_cut_out(const struct source_capture *capture)
{
	bool any = false;

	vec_each (item, &capture->processes.values) {
		const struct source_process *process = *item;

		if (!process->is_sampler && !process->left_out)
			return false;
		any |= !process->is_sampler;
	}
	return any;
}

static void add_unwritten_pauses(struct gaps *gaps, const struct pipeline *pipeline)
{
	struct source *source = pipeline->source;

	vec_each (item, &source->processes) {
		const struct source_process *process = *item;
		period_vec pauses = {0};

		if (process->is_sampler || process->left_out ||
		    !facts_number(&process->facts, "gaps", 0))
			continue;
		pauses_list_unwritten(process, &pauses);
		add_pauses(gaps, pipeline, process->capture, &process->public, &pauses);
		vec_free(&pauses);
		source_check_memory(source);
	}
	vec_each (capture, &source->captures) {
		if (!is_cut_out(*capture))
			add_pauses(gaps, pipeline, *capture, NULL, &(*capture)->pauses);
	}
}

void gaps_listen(struct gaps *gaps, struct pipeline *pipeline)
{
	gaps->source = pipeline->source;
	gaps->origin_ns = pipeline->cut.from_ns;
	gaps->adds_up = pipeline->cut.adds_up && !pipeline->narrowed;
	gaps->has_stretches = !pipeline->cut.by_calls && holds_stretch(pipeline);
	add_unwritten_pauses(gaps, pipeline);
	if (gaps->adds_up && pipeline->cut.debts)
		gap_debts_hand_over(pipeline->cut.debts, gaps);
	pipeline->on_gap = gaps_take;
	pipeline->gap_context = gaps;
}

void gaps_finish(struct gaps *gaps, struct pipeline *pipeline)
{
	pipeline->on_gap = NULL;
	vec_each (process, &gaps->processes) {
		for (size_t i = 0; *process && i < (*process)->samplings.count; i++) {
			struct sampling *sampling = (*process)->samplings.at[i];

			gap_counts_settle(&sampling->counts, &sampling->unplaced);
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

period_vec gaps_list(const struct process_gaps *process, const char *backend, bool of_budget_too)
{
	period_vec set = {0};

	for (size_t i = 0; process && i < process->gaps.count; i++) {
		const struct trace_gap *gap = &process->gaps.at[i];

		if ((of_budget_too || !gap->of_budget) && concerns(gap, backend))
			periods_add(&set, gap->time.start_ns, gap->time.end_ns);
	}
	periods_join(&set);
	return set;
}

struct period gaps_life(const struct gaps *gaps, const struct gpuprof_process *process)
{
	const struct source_process *own = source_process_of(process);
	const int64_t shift_ns = own->capture->shift_ns - gaps->origin_ns;

	return (struct period){own->start_ns + shift_ns, own->end_ns + shift_ns};
}

period_vec gaps_list_of_run(const struct gaps *gaps, bool unclaimed)
{
	period_vec others = {0}, set = {0};

	for (size_t i = 0; gaps->of_run.gaps.count && i < gaps->source->processes.count; i++) {
		const struct source_process *process = gaps->source->processes.at[i];

		if (process->is_sampler || process->left_out)
			continue;

		period_vec own = gaps_list(gaps_of(gaps, &process->public), NULL, false);

		periods_add_outside(&others, gaps_life(gaps, &process->public), &own);
		for (size_t j = 0; unclaimed && j < own.count; j++)
			*vec_add(&others) = own.at[j];
		vec_free(&own);
	}
	periods_join(&others);
	vec_each (pause, &gaps->of_run.gaps)
		periods_add_outside(&set, pause->time, &others);
	vec_free(&others);
	return set;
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
	vec_free(&gaps->of_run.gaps);
}
