/* Keeps the time that a process did not record out of its devices' busy and idle time. */
#include "analysis/pairing.h"

/* An idle device starts a command within this time of its call. */
#define PROMPT_NS 1000000

/* Outside the life of its process, the run's pauses stand for its own. */
static struct overlap overlap_of(const struct activity *activity, const struct pairing *pairing,
				 struct period time, bool of_budget_too)
{
	const struct gaps *gaps = &activity->gaps;
	const struct process_gaps *own = gaps_of(gaps, pairing->process);

	if (!gaps->of_run.gaps.count)
		return gaps_overlap(own, pairing->backend, time, of_budget_too);

	const struct period life = gaps_life(gaps, pairing->process);
	const int64_t edges[] = {time.start_ns, MIN(MAX(life.start_ns, time.start_ns), time.end_ns),
				 MIN(MAX(life.end_ns, time.start_ns), time.end_ns), time.end_ns};
	struct overlap all = {{time.start_ns, time.start_ns}};

	for (size_t i = 0; i + 1 < LENGTH(edges); i++) {
		if (edges[i] >= edges[i + 1])
			continue;

		const struct overlap part =
			gaps_overlap(i == 1 ? own : &gaps->of_run, pairing->backend,
				     (struct period){edges[i], edges[i + 1]}, of_budget_too);

		if (!part.total_ns)
			continue;
		if (!all.total_ns)
			all.bounds.start_ns = part.bounds.start_ns;
		all.bounds.end_ns = part.bounds.end_ns;
		all.total_ns += part.total_ns;
	}
	return all;
}

static int64_t paused_within(const struct activity *activity, const struct pairing *pairing,
			     int64_t from_ns, int64_t to_ns)
{
	return overlap_of(activity, pairing, (struct period){from_ns, to_ns}, false).total_ns;
}

struct skip pairing_skip(const struct activity *activity, const struct pairing *pairing,
			 int64_t asked_ns, int64_t start_ns)
{
	const int64_t until_ns = pairing->device->until_ns;
	struct overlap gaps =
		overlap_of(activity, pairing, (struct period){pairing->asked_ns, asked_ns}, true);

	/* One that was asked for before a pause may start in it. */
	if (!gaps.total_ns && pairing->left_out_ns <= pairing->asked_ns)
		return (struct skip){.unrecorded_ns = paused_within(
					     activity, pairing, MAX(until_ns, asked_ns), start_ns)};
	gaps.bounds.end_ns = MAX(gaps.bounds.end_ns, pairing->left_out_ns);

	/* A command that starts late has waited for work that was not recorded. */
	const bool waited =
		start_ns - asked_ns > PROMPT_NS &&
		gaps.bounds.end_ns > gaps_life(&activity->gaps, pairing->process).start_ns;
	const int64_t ended_ns = MIN(gaps.bounds.end_ns, start_ns);
	const int64_t passed_ns = MAX((waited ? start_ns : ended_ns) - until_ns, 0);
	/* The time between two pauses was recorded, even if nothing happened in it. */
	const int64_t recorded_ns =
		activity->gaps.of_budget
			? gaps.bounds.start_ns - until_ns
			: ended_ns - until_ns -
				  paused_within(activity, pairing, until_ns, ended_ns);
	const int64_t idle_ns = MIN(MAX(recorded_ns, 0), passed_ns);

	return (struct skip){true, idle_ns, passed_ns - idle_ns,
			     waited ? MAX(start_ns - MAX(ended_ns, until_ns), 0) : 0};
}

bool pairing_leaves_out(const struct activity *activity, struct pairing *pairing,
			const struct action *action)
{
	pairing->backend = action->span->label->backend;
	if (!is_left_out(activity, action->span, action->asked_ns))
		return false;
	pairing->left_out_ns = MAX(pairing->left_out_ns, action->asked_ns);
	return true;
}

struct skip pairing_follow_gaps(const struct activity *activity, const struct pairing *pairing,
				struct action *action)
{
	struct traced_stretch *stretch = sampling_stretch_at(
		gaps_sampling(gaps_of(&activity->gaps, pairing->process), pairing->backend),
		action->asked_ns);
	const struct skip skip =
		!pairing->left_out_ns || action->asked_ns > pairing->left_out_ns
			? pairing_skip(activity, pairing, action->asked_ns, action->span->start_ns)
			: (struct skip){0};

	if (stretch)
		stretch->actions++;
	action->after_gap = skip.any;
	action->skipped_ns = skip.unrecorded_ns;
	return skip;
}

void pairing_end_spell(const struct activity *activity, struct device_time *device, int64_t next_ns)
{
	if (device->last &&
	    paused_within(activity, device->last, device->busy_since_ns, device->until_ns))
		periods_add(&device->busy_in_gaps, device->busy_since_ns, device->until_ns);
	device->busy_since_ns = next_ns;
}

/* Of several processes: when any had a gap, and when any was alive and had none. */
struct account {
	period_vec missed, recorded;
};

static void add_account(struct account *account, const struct activity *activity,
			const struct gpuprof_process *process, const char *backend,
			bool of_budget_too)
{
	period_vec gaps = gaps_list(gaps_of(&activity->gaps, process), backend, of_budget_too);

	periods_add_outside(&account->recorded, gaps_life(&activity->gaps, process), &gaps);
	vec_each (gap, &gaps)
		*vec_add(&account->missed) = *gap;
	vec_free(&gaps);
}

/* Returns the set of times that were missed by some, and recorded by none. */
static period_vec close_account(struct account *account)
{
	period_vec unrecorded = {0};

	periods_join(&account->missed);
	periods_join(&account->recorded);
	vec_each (gap, &account->missed)
		periods_add_outside(&unrecorded, *gap, &account->recorded);
	vec_free(&account->missed);
	vec_free(&account->recorded);
	return unrecorded;
}

/* Of the processes that use the device, or with NULL any. If none does, of all that show. */
static period_vec list_unrecorded(const struct activity *activity, const struct device_time *device,
				  bool of_budget_too)
{
	struct account account = {0};

	vec_each (pause, &activity->run_paused)
		*vec_add(&account.missed) = *pause;
	vec_each (item, &activity->by_pair.values) {
		const struct pairing *pairing = *item;

		if (!device || pairing->device == device)
			add_account(&account, activity, pairing->process, pairing->backend,
				    of_budget_too);
	}
	for (size_t i = 0; !activity->pairings && i < activity->gaps.source->processes.count; i++) {
		const struct gpuprof_process *process =
			&activity->gaps.source->processes.at[i]->public;

		if (gaps_of(&activity->gaps, process) ||
		    (i < activity->hosts.count && activity->hosts.at[i] &&
		     !source_process_of(process)->is_sampler))
			add_account(&account, activity, process, NULL, of_budget_too);
	}
	return close_account(&account);
}

static int64_t untraced_ns(const struct activity *activity, const struct device_time *device,
			   struct period whole)
{
	period_vec untraced = list_unrecorded(activity, device, true);
	const int64_t ns = periods_within(&untraced, whole);

	vec_free(&untraced);
	return ns;
}

/*
 * The pass knows only the gaps of the process whose command comes next, and not whether others
 * recorded meanwhile. So the host's own code gets what the other causes leave of the idle time.
 */
static void settle_idle(struct device_time *device, int64_t recorded_ns)
{
	const int64_t busy_ns = device->busy_ns - device->unrecorded_busy_ns;
	int64_t rest_ns = MAX(recorded_ns - busy_ns - device->unseen_ns, 0);

	device->idle_ns[IDLE_HOST] = 0;
	for (size_t cause = 0; cause < IDLE_CAUSES; cause++) {
		device->idle_ns[cause] = MIN(device->idle_ns[cause], rest_ns);
		rest_ns -= device->idle_ns[cause];
	}
	device->idle_ns[IDLE_HOST] = rest_ns;
}

static void sum_device(const struct activity *activity, struct device_time *device,
		       struct period whole)
{
	device->unrecorded = list_unrecorded(activity, device, false);
	vec_each (spell, &device->busy_in_gaps)
		device->unrecorded_busy_ns += periods_within(&device->unrecorded, *spell);
	if (!activity->gaps.of_budget)
		settle_idle(device, whole.end_ns - periods_within(&device->unrecorded, whole));
}

void pairing_sum_gaps(struct activity *activity, int64_t end_ns)
{
	const struct period whole = {0, end_ns};
	int64_t least_ns = INT64_MAX;

	if (!activity->gaps.any)
		return;
	activity->run_paused = gaps_list_of_run(&activity->gaps, false);
	activity->unrecorded = list_unrecorded(activity, NULL, false);
	vec_each (device, &activity->devices) {
		if (!*device)
			continue;
		sum_device(activity, *device, whole);
		least_ns = MIN(least_ns, untraced_ns(activity, *device, whole));
	}
	activity->untraced_ns = activity->gaps.of_budget && activity->pairings
					? least_ns
					: untraced_ns(activity, NULL, whole);
}
