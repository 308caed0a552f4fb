/* Measures how much of each collective was hidden by computation, and lists some of them. */
#include "analysis/collectives/lane.h"

/* Each command is compared with those in progress, so they are limited. */
#define MOST_RUNNING 64
#define MOST_SERIES 4096
#define HIGHEST_LEVEL 48
/* The collectives that all ranks together list, which bounds the memory of a job's report. */
#define JOB_VISITS (1U << 20)
#define MOST_VISITS (1U << 16)
#define LEAST_VISITS 256U

size_t lane_most_visits(uint64_t job_size)
{
	return MAX(MIN(JOB_VISITS / MAX(job_size, 1), MOST_VISITS), LEAST_VISITS);
}

static struct series *series_of(struct collective_lane *lane, const struct description *description)
{
	/* The texts are interned. Past the limit, communicators are no longer told apart. */
	const bool full = lane->part.series.count >= MOST_SERIES;
	uintptr_t key[] = {(uintptr_t)description->operation, (uintptr_t)description->communicator,
			   description->numbered};

	if (full && !map_find(&lane->series, key, sizeof(key)))
		key[1] = key[2] = 0;

	size_t *place = map_get(&lane->series, key, sizeof(key), sizeof(*place), NULL);

	if (!*place) {
		*vec_add(&lane->part.series) = (struct series){
			description->operation, key[1] ? description->communicator : NULL,
			.numbered = key[2]};
		*place = lane->part.series.count;
	}

	struct series *series = vec_slot(&lane->part.series, *place - 1);

	if (description->ranks > series->ranks) {
		series->ranks = description->ranks;
		/* Some launchers do not tell the job's size. */
		lane->most_visits = MIN(lane->most_visits, lane_most_visits(series->ranks));
	}
	return series;
}

static void thin_longest_series(struct collective_lane *lane)
{
	struct series *longest = lane->part.series.at;
	size_t kept = 0;

	vec_each (series, &lane->part.series)
		longest = series->visits.count > longest->visits.count ? series : longest;
	longest->level++;
	vec_each (visit, &longest->visits) {
		if (longest->level < HIGHEST_LEVEL &&
		    sequence_is_listed(visit->sequence, longest->level))
			longest->visits.at[kept++] = *visit;
	}
	lane->visits -= longest->visits.count - kept;
	longest->visits.count = kept;
}

static uint64_t enter(struct series *series, const struct description *description)
{
	const uint64_t sequence = series->numbered ? description->sequence : series->entered;

	series->entered = MAX(series->entered, sequence + 1);
	return sequence;
}

void lane_note_entry(struct collective_lane *lane, const struct description *description)
{
	enter(series_of(lane, description), description);
}

static void add_time(struct collective_lane *lane, struct series *series, struct visit visit)
{
	series->total_ns += visit.duration_ns;
	series->exposed_ns += visit.exposed_ns;
	lane->part.stuck.longest_ns = MAX(lane->part.stuck.longest_ns, visit.duration_ns);
	if (series->level >= HIGHEST_LEVEL || !sequence_is_listed(visit.sequence, series->level))
		return;
	*vec_add(&series->visits) = visit;
	for (lane->visits++; lane->visits > lane->most_visits;)
		thin_longest_series(lane);
}

/* Of several operations in one command, the first gets its time. */
static void count(struct collective_lane *lane, const struct running *command,
		  const struct description *description, bool first)
{
	struct series *series = series_of(lane, description);
	const uint64_t sequence = enter(series, description);
	const int64_t duration_ns = command->end_ns - command->start_ns;
	const int64_t own_ns = MAX(command->end_ns - command->own_from_ns, 0);
	struct stuck *stuck = &lane->part.stuck;

	if (command->flags & GPUPROF_UNFINISHED) {
		if (!(command->flags & GPUPROF_UNTIMED) && !stuck->operation)
			*stuck = (struct stuck){
				series->operation,	series->communicator, sequence,
				command->start_ns,	duration_ns,	      stuck->longest_ns,
				site_of(command->stack)};
		return;
	}
	series->count++;
	series->sized += description->bytes > 0;
	series->bytes += description->bytes;
	series->algorithm = description->algorithm;
	series->site = site_of(command->stack);
	series->timed += !(command->flags & GPUPROF_UNTIMED);
	if (first && !(command->flags & GPUPROF_UNTIMED))
		add_time(lane, series,
			 (struct visit){sequence, command->start_ns, duration_ns,
					own_ns - command->hidden_ns});
}

/* Only now, since a device's clock may put a command just before the span that describes it. */
static void settle(struct collective_lane *lane, const struct running *command)
{
	description_vec *described = lane->described;
	const uint64_t correlation = command->description.correlation;
	size_t first = 0, end = 0;

	while (first < described->count && described->at[first].correlation != correlation)
		first++;
	for (end = first; end < described->count && described->at[end].correlation == correlation;
	     end++)
		count(lane, command, &described->at[end], end == first);
	if (end == first) {
		count(lane, command, &command->description, true);
		return;
	}
	memmove(&described->at[first], &described->at[end],
		(described->count - end) * sizeof(*described->at));
	described->count -= end - first;
}

/* In the order of their starts, which is the order in which unnumbered ones are counted. */
static void settle_until(struct collective_lane *lane, int64_t time_ns)
{
	size_t done = 0;

	for (; done < lane->running.count && (lane->running.at[done].end_ns <= time_ns ||
					      lane->running.count - done >= MOST_RUNNING);
	     done++)
		settle(lane, &lane->running.at[done]);
	if (!done)
		return;
	lane->running.count -= done;
	memmove(lane->running.at, lane->running.at + done,
		lane->running.count * sizeof(*lane->running.at));
}

static int64_t overlap_ns(const struct running *collective, int64_t from_ns, int64_t to_ns)
{
	return MAX(MIN(collective->end_ns, to_ns) - MAX(collective->own_from_ns, from_ns), 0);
}

void lane_add_collective(struct collective_lane *lane, const struct gpuprof_record *span,
			 const struct description *description)
{
	struct running command = {*description,
				  span->stack,
				  span->flags,
				  span->start_ns,
				  span->start_ns + span->duration_ns,
				  MAX(span->start_ns, lane->collectives_until_ns)};

	settle_until(lane, span->start_ns);
	command.hidden_ns = overlap_ns(&command, span->start_ns, lane->compute_until_ns);
	held_sum_add(&lane->bare_compute, lane->collectives, -command.hidden_ns);
	*vec_add(&lane->running) = command;
	if (span->flags & GPUPROF_UNFINISHED)
		return;
	if (!lane->collectives++)
		lane->part.first_ns = span->start_ns;
	lane->collectives_until_ns = MAX(lane->collectives_until_ns, command.end_ns);
	lane->part.last_ns = lane->collectives_until_ns;
}

void lane_add_work(struct collective_lane *lane, const struct gpuprof_record *span, bool computes)
{
	const int64_t from_ns = MAX(span->start_ns, lane->compute_until_ns);
	const int64_t end_ns = span->start_ns + span->duration_ns;
	int64_t bare_ns = end_ns - from_ns;

	settle_until(lane, span->start_ns);
	held_sum_add(&lane->work, lane->collectives, span->duration_ns);
	if (!computes || bare_ns <= 0)
		return;
	vec_each (collective, &lane->running) {
		const int64_t hidden_ns = overlap_ns(collective, from_ns, end_ns);

		collective->hidden_ns += hidden_ns;
		bare_ns -= hidden_ns;
	}
	held_sum_add(&lane->bare_compute, lane->collectives, bare_ns);
	lane->compute_until_ns = end_ns;
}

static int compare_visits(const void *left, const void *right)
{
	const struct visit *a = left, *b = right;

	return a->sequence != b->sequence ? COMPARE(a->sequence, b->sequence)
					  : COMPARE(a->start_ns, b->start_ns);
}

void lane_finish(struct collective_lane *lane)
{
	settle_until(lane, INT64_MAX);
	lane->part.work_ns = held_sum_read(&lane->work, lane->collectives);
	lane->part.bare_compute_ns = MAX(held_sum_read(&lane->bare_compute, lane->collectives), 0);
	vec_each (series, &lane->part.series)
		vec_sort(&series->visits, compare_visits);
}

void lane_free(struct collective_lane *lane)
{
	map_free(&lane->series);
	vec_free(&lane->running);
}
