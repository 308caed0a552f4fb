/* Keeps each thread's stretches, searches them, and merges the old ones. */
#include "analysis/code/history.h"

#include "host/tables.h"

#define MOST_STRETCHES 4096 /* more than a thread had after its last compaction */
#define NEWEST_KEPT 512 /* a command that was asked for among them may be yet to start */

/* A sampler's track and the program's own are one thread if their host and tid agree. */
struct thread_history *history_thread(struct history *history, const struct gpuprof_track *track)
{
	struct thread_history **known = vec_slot(&history->by_track, track->id);

	if (!*known) {
		char *key = xprintf("%d %s", track->tid,
				    track->process->host ? track->process->host : "");

		*known = map_get(&history->threads, key, strlen(key), sizeof(**known), NULL);
		free(key);
	}
	return *known;
}

static void append(struct thread_history *thread, struct stretch stretch)
{
	const size_t count = thread->stretches.count;

	stretch.reach_ns =
		MAX(stretch.end_ns, count ? thread->stretches.at[count - 1].reach_ns : 0);
	*vec_add(&thread->stretches) = stretch;
}

static void add(struct history *history, struct thread_history *thread, struct stretch stretch)
{
	append(thread, stretch);
	history->count++;
	if (thread->stretches.count == 2 * thread->compacted + MOST_STRETCHES)
		*vec_add(&history->overgrown) = thread;
}

bool state_is_wait(const char *state)
{
	return strncmp(state, GPUPROF_SAMPLE_WAITING, strlen(GPUPROF_SAMPLE_WAITING)) == 0;
}

/*
 * A sample joins equal looks in a row. If the first found the thread blocked in a call, the others
 * found it in later calls from that place, and say nothing of the time between those. But a line
 * of a script may well compute both in a call and around it.
 */
static bool is_inside_calls(const struct thread_history *thread,
			    const struct gpuprof_record *sample)
{
	return sample->start_ns + sample->duration_ns < thread->call_end_ns ||
	       (sample->start_ns < thread->call_end_ns && sample->stack &&
		state_is_wait(sample->label->name));
}

void history_add_sample(struct history *history, const struct gpuprof_record *sample)
{
	struct thread_history *thread = history_thread(history, sample->track);
	const int64_t end_ns = sample->start_ns + sample->duration_ns;
	const double in_cut = record_part_in_cut(sample);

	if (!thread->sampler)
		*vec_add(&history->sampled) = thread;
	thread->sampler = sample->track->process;
	/* A timed call says more than the samples inside it. */
	if (!is_inside_calls(thread, sample) && sample->value > 0 &&
	    sample->value < (double)INT64_MAX)
		add(history, thread,
		    (struct stretch){sample->stack, sample->label->name, false, sample->start_ns,
				     end_ns, .weight_ns = sample->value * in_cut});
}

void history_add_call(struct history *history, const struct gpuprof_record *call, const char *state)
{
	struct thread_history *thread = history_thread(history, call->track);

	if (call->start_ns < thread->call_end_ns)
		return;
	thread->call_end_ns = call->start_ns + call->duration_ns;
	add(history, thread,
	    (struct stretch){call->stack, state, true, call->start_ns, thread->call_end_ns,
			     .weight_ns = (double)call->duration_ns});
}

size_t history_seek(const struct thread_history *thread, int64_t time_ns)
{
	size_t low = 0, high = thread->stretches.count;

	/* It is nearly always among the newest. */
	for (size_t back = 1; back <= high && !low; back *= 2) {
		if (thread->stretches.at[high - back].reach_ns < time_ns)
			low = high - back + 1;
		else
			high -= back;
	}
	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (thread->stretches.at[middle].reach_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

double stretch_within(const struct stretch *stretch, int64_t from_ns, int64_t to_ns)
{
	const int64_t length_ns = stretch->end_ns - stretch->start_ns;
	const int64_t inside_ns = MIN(stretch->end_ns, to_ns) - MAX(stretch->start_ns, from_ns);

	if (!length_ns)
		return stretch->start_ns >= from_ns && stretch->start_ns < to_ns
			       ? stretch->weight_ns
			       : 0;
	return inside_ns > 0 ? stretch->weight_ns * (double)inside_ns / (double)length_ns : 0;
}

/*
 * A gap to come starts where a device's latest command ends, or later than any stretch. So equal
 * stretches between two such ends can be one.
 */
static void compact(struct thread_history *thread, const time_vec *ends)
{
	struct thread_history old = *thread;
	struct map merged = {0};
	size_t passed = 0;

	thread->stretches = (__typeof__(thread->stretches)){0};
	vec_each (stretch, &old.stretches) {
		while (passed < ends->count && ends->at[passed] <= stretch->start_ns)
			passed++;

		const bool alone =
			stretch + NEWEST_KEPT >= old.stretches.at + old.stretches.count ||
			(passed < ends->count && ends->at[passed] < stretch->end_ns);
		const uintptr_t key[] = {(uintptr_t)stretch->stack, (uintptr_t)stretch->state,
					 passed};
		bool added = true;
		size_t *index =
			alone ? NULL : map_get(&merged, key, sizeof(key), sizeof(*index), &added);

		if (index && added)
			*index = thread->stretches.count;
		if (!index || added) {
			*vec_add(&thread->stretches) = *stretch;
			continue;
		}

		struct stretch *sum = vec_slot(&thread->stretches, *index);

		sum->end_ns = MAX(sum->end_ns, stretch->end_ns);
		sum->weight_ns += stretch->weight_ns;
	}
	thread->compacted = thread->stretches.count;
	thread->stretches.count = 0;
	for (size_t i = 0; i < thread->compacted; i++)
		append(thread, thread->stretches.at[i]);
	vec_free(&old.stretches);
	map_free(&merged);
}

void history_compact(struct history *history, const struct activity *activity)
{
	time_vec ends = {0};

	if (!history->overgrown.count)
		return;
	vec_each (device, &activity->devices) {
		if (*device)
			*vec_add(&ends) = (*device)->until_ns;
	}
	vec_sort(&ends, compare_times);
	vec_each (thread, &history->overgrown)
		compact(*thread, &ends);
	history->overgrown.count = 0;
	vec_free(&ends);
}

void history_free(struct history *history)
{
	vec_each (thread, &history->threads.values)
		vec_free(&((struct thread_history *)*thread)->stretches);
	map_free(&history->threads);
	vec_free(&history->by_track);
	vec_free(&history->sampled);
	vec_free(&history->overgrown);
}
