/* Lays each range over the stretches and gaps of its process. */
#include "analysis/stats/range_samples.h"

#include "analysis/stats/extrapolation.h"

#include <ctype.h>

static void find_families(struct range_samples *samples, const struct map *scopes)
{
	struct map firsts = {0};
	byte_vec key = {0};

	vec_each (item, &scopes->values) {
		const struct gpuprof_scope *scope = *item;

		key.count = 0;
		bytes_add_varint(&key,
				 scope->outer ? samples->families.at[scope->outer->id]->id + 1 : 0);
		for (const char *at = scope->name; *at; at++) {
			if (!isdigit((unsigned char)*at))
				*vec_add(&key) = (uint8_t)*at;
		}

		const struct gpuprof_scope **first =
			map_get(&firsts, key.at, key.count, sizeof(*first), NULL);

		*vec_add(&samples->families) = *first = *first ? *first : scope;
	}
	vec_free(&key);
	map_free(&firsts);
}

void range_samples_start(struct range_samples *samples, const struct gaps *gaps,
			 const struct pipeline *pipeline)
{
	const struct map *scopes = ranges_scopes(pipeline->ranges);

	if (!scopes->values.count || !estimates_are_due(pipeline->source))
		return;
	samples->gaps = gaps;
	find_families(samples, scopes);
}

static struct range_use *open_use(struct range_samples *samples, const struct process_gaps *process,
				  struct range_key key)
{
	struct range_use *use = map_get(&samples->uses, &key, sizeof(key), sizeof(*use), NULL);

	use->key = key;
	use->process = process;
	return use;
}

static struct range_use *use_of(struct range_samples *samples, const struct process_gaps *process,
				const struct sampling *sampling, const struct gpuprof_scope *scope)
{
	struct range_use *use = open_use(samples, process, (struct range_key){sampling, scope});

	if (!use->family)
		use->family = open_use(
			samples, process,
			(struct range_key){sampling, scope ? samples->families.at[scope->id] : NULL,
					   true});
	return use;
}

static struct range_sample *sample_of(struct range_samples *samples, struct range_use *use,
				      const struct traced_stretch *stretch)
{
	const size_t place = (size_t)(stretch - use->key.sampling->stretches.at);
	const size_t number = stretch->before ? place % RANGE_SAMPLES : SET_UP_SAMPLE;
	const uintptr_t key[] = {(uintptr_t)use, number};

	if (use->latest && use->latest->number == number)
		return use->latest;
	use->latest = map_get(&samples->samples, key, sizeof(key), sizeof(*use->latest), NULL);
	use->latest->use = use;
	use->latest->number = number;
	return use->latest;
}

static struct period common_part(struct period a, struct period b)
{
	const int64_t start_ns = MAX(a.start_ns, b.start_ns);

	return (struct period){start_ns, MAX(MIN(a.end_ns, b.end_ns), start_ns)};
}

static double length_ns(struct period time)
{
	return (double)(time.end_ns - time.start_ns);
}

/* The time that holds the gap before the stretch of that number, or after the last one. */
static struct period before_stretch(const struct sampling *sampling, size_t number)
{
	const struct traced_stretch *all = sampling->stretches.at;

	return (struct period){number ? all[number - 1].time.start_ns : 0,
			       number < sampling->stretches.count ? all[number].time.start_ns
								  : INT64_MAX};
}

static struct amount commands_in(const struct range_use *use, struct period time)
{
	const struct process_gaps *process = use->process;
	struct amount commands = {0};

	for (size_t i = COUNT_BEFORE(&process->gaps, time.start_ns);
	     i < process->gaps.count && process->gaps.at[i].time.start_ns < time.end_ns; i++) {
		const struct trace_gap *gap = &process->gaps.at[i];

		if (gap->of_budget && gap->backend &&
		    strcmp(gap->backend, use->key.sampling->backend) == 0)
			amount_add(&commands, gap->commands);
	}
	return commands;
}

/* In commands per ns. */
static double pace_of(const struct traced_stretch *stretch)
{
	return stretch->commands / MAX(length_ns(stretch->time), 1);
}

/* Of the stretches on both sides of a gap. */
static double pace_beside(const struct sampling *sampling, size_t gap)
{
	double pace = 0;

	for (size_t i = gap ? gap - 1 : 0; i <= gap && i < sampling->stretches.count; i++)
		pace = MAX(pace, pace_of(&sampling->stretches.at[i]));
	return pace;
}

/* A gap's commands are shared out by time. Only their number is known, and not when they came. */
static void close_gap(struct range_use *use)
{
	const struct sampling *sampling = use->key.sampling;
	const struct period time = before_stretch(sampling, use->open_gap);
	const struct amount all = commands_in(use, time);
	const double ns = (double)use->open_ns;
	const double whole_ns =
		MAX((double)budget_gap_ns(use->process, sampling->backend, time), 1);
	const double pace =
		SPREAD_OF_PACE * MAX(all.most / whole_ns, pace_beside(sampling, use->open_gap));
	/* It is over 1 if several threads were in the range at once. */
	const double share = ns / whole_ns, threads = MAX(share, 1);

	amount_add(&use->commands,
		   (struct amount){all.usual * share,
				   MAX(all.least * threads - pace * MAX(whole_ns - ns, 0), 0),
				   MIN(all.most * threads, pace * ns)});
	use->open_ns = 0;
}

/* Returns how much of the time was in gaps. */
static int64_t lay_over(struct range_samples *samples, struct range_use *use, struct period time)
{
	const struct sampling *sampling = use->key.sampling;
	int64_t gap_ns = 0;

	for (size_t i = COUNT_BEFORE(&sampling->stretches, time.start_ns + 1);
	     i <= sampling->stretches.count && before_stretch(sampling, i).start_ns < time.end_ns;
	     i++) {
		const struct traced_stretch *stretch = i ? &sampling->stretches.at[i - 1] : NULL;
		const double traced_ns = stretch ? length_ns(common_part(time, stretch->time)) : 0;
		const int64_t ns = budget_gap_ns(use->process, sampling->backend,
						 common_part(time, before_stretch(sampling, i)));

		if (stretch && traced_ns > 0) {
			struct range_sample *sample = sample_of(samples, use, stretch);

			use->traced_ns += stretch->before ? traced_ns : 0;
			use->set_up_ns += stretch->before ? 0 : traced_ns;
			sample->time_ns[PER_COMMAND] += traced_ns;
			sample->size[PER_COMMAND] += pace_of(stretch) * traced_ns;
		}
		if (ns && use->open_ns && use->open_gap != i)
			close_gap(use);
		use->open_gap = ns ? i : use->open_gap;
		use->open_ns += ns;
		gap_ns += ns;
	}
	return gap_ns;
}

static void settle(struct range_samples *samples, const struct open_range *range)
{
	const struct process_gaps *process = gaps_of(samples->gaps, range->process);

	for (size_t i = 0; process && i < process->samplings.count; i++) {
		if (process->samplings.at[i]->counted)
			continue;
		for (struct range_use *use =
			     use_of(samples, process, process->samplings.at[i], range->scope);
		     use; use = use->family) {
			const int64_t ns = lay_over(samples, use, range->time);

			use->gap_ns += (double)ns;
			use->occurrences += (double)ns / (double)MAX(range->whole_ns, 1);
			use->cut += ns && ns < range->whole_ns;
		}
	}
}

/* Settles the ranges that have ended by then. */
static void sweep(struct range_samples *samples, int64_t now_ns)
{
	size_t kept = 0;

	vec_each (range, &samples->open) {
		if (range->time.end_ns > now_ns)
			samples->open.at[kept++] = *range;
		else
			settle(samples, range);
	}
	samples->open.count = kept;
	samples->sweep_at = kept + kept / 16;
}

/* This cannot wait until the range is settled, since its commands come first. */
static void note_if_whole(struct range_samples *samples, const struct open_range *range)
{
	const struct process_gaps *process = gaps_of(samples->gaps, range->process);

	for (size_t i = 0; process && i < process->samplings.count; i++) {
		const struct sampling *sampling = process->samplings.at[i];
		const struct traced_stretch *stretch =
			sampling->counted ? NULL
					  : sampling_stretch_at(sampling, range->time.start_ns);

		if (!stretch || range->time.end_ns > stretch->time.end_ns ||
		    range->time.end_ns - range->time.start_ns < range->whole_ns)
			continue;
		for (struct range_use *use = use_of(samples, process, sampling, range->scope); use;
		     use = use->family) {
			struct range_sample *sample = sample_of(samples, use, stretch);

			if (sample->whole.end_ns <= stretch->time.start_ns)
				sample->whole = range->time;
			sample->whole.end_ns = MAX(sample->whole.end_ns, range->time.end_ns);
			sample->size[PER_OCCURRENCE]++;
			sample->time_ns[PER_OCCURRENCE] += length_ns(range->time);
			sample->whole_commands += pace_of(stretch) * length_ns(range->time);
		}
	}
}

void range_samples_feed(struct range_samples *samples, const struct gpuprof_record *const *records,
			size_t count)
{
	for (size_t i = 0; samples->gaps && i < count; i++) {
		const struct gpuprof_record *span = records[i];

		if (span->kind != GPUPROF_SPAN || !span->scope || span->track->device ||
		    role_cached(&samples->roles, span->label) != IS_RANGE)
			continue;

		const struct open_range range = {
			{span->start_ns, span->start_ns + span->duration_ns},
			span->whole_ns,
			span->scope,
			span->track->process};

		if (samples->open.count >= samples->sweep_at)
			sweep(samples, span->start_ns);
		note_if_whole(samples, &range);
		*vec_add(&samples->open) = range;
	}
}

static void add_work(struct range_sample *sample, const struct action *action)
{
	const double ns = (double)action->span->duration_ns;

	sample->work_ns[PER_COMMAND][action->role - IS_KERNEL] += ns;
	if (action->asked_ns >= sample->whole.start_ns && action->asked_ns < sample->whole.end_ns)
		sample->work_ns[PER_OCCURRENCE][action->role - IS_KERNEL] += ns;
}

void range_samples_follow(struct range_samples *samples, const struct activity *activity)
{
	if (!samples->gaps)
		return;
	each_action (action, activity) {
		const struct gpuprof_record *span = action->span;
		const struct sampling *sampling =
			action->role <= IS_D2D ? extrapolation_sampling(samples->gaps, span) : NULL;
		const struct traced_stretch *stretch =
			extrapolation_stretch(samples->gaps, sampling, action);

		if (!sampling || !stretch)
			continue;

		const struct process_gaps *process = gaps_of(samples->gaps, span->track->process);
		struct range_use *use = use_of(samples, process, sampling, span->scope);

		add_work(sample_of(samples, use, stretch), action);
		add_work(sample_of(samples, use->family, stretch), action);
		if (span->scope)
			add_work(sample_of(samples, range_samples_all(samples, use), stretch),
				 action);
	}
}

struct range_use *range_samples_all(struct range_samples *samples, const struct range_use *use)
{
	return open_use(samples, use->process, (struct range_key){use->key.sampling, NULL, true});
}

static void tell_outer(struct range_samples *samples, const struct range_use *inner)
{
	for (struct range_use *use =
		     use_of(samples, inner->process, inner->key.sampling, inner->key.scope->outer);
	     use; use = use->family) {
		use->inner_traced_ns += inner->traced_ns;
		use->inner_set_up_ns += inner->set_up_ns;
		use->inner_gap_ns += inner->gap_ns;
		use->inner_commands += inner->commands.usual;
	}
}

void range_samples_finish(struct range_samples *samples, int64_t end_ns)
{
	if (!samples->gaps)
		return;
	sweep(samples, INT64_MAX);
	vec_each (process, &samples->gaps->processes) {
		if (*process)
			settle(samples, &(const struct open_range){
						{0, end_ns}, end_ns, NULL, (*process)->process});
	}
	for (size_t i = 0; i < samples->uses.values.count; i++) {
		struct range_use *use = samples->uses.values.at[i];

		if (use->open_ns)
			close_gap(use);
		if (use->family && use->key.scope)
			tell_outer(samples, use);
	}
}

void range_samples_free(struct range_samples *samples)
{
	vec_each (item, &samples->uses.values)
		free(((struct range_use *)*item)->rates);
	map_free(&samples->uses);
	map_free(&samples->samples);
	vec_free(&samples->families);
	vec_free(&samples->open);
	vec_free(&samples->roles);
}
