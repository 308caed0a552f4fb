/* Keeps the time that a process did not record out of its devices' idle time. */
#include "analysis/pairing.h"

/* An idle device starts a command within this time of its call. */
#define PROMPT_NS 1000000

struct skip pairing_skip(const struct activity *activity, const struct pairing *pairing,
			 int64_t asked_ns, int64_t start_ns)
{
	const int64_t until_ns = pairing->device->until_ns;
	struct overlap gaps =
		gaps_overlap(gaps_of(&activity->gaps, pairing->process), pairing->backend,
			     (struct period){pairing->asked_ns, asked_ns}, true);

	if (!gaps.total_ns && pairing->left_out_ns <= pairing->asked_ns)
		return (struct skip){0};
	gaps.bounds.end_ns = MAX(gaps.bounds.end_ns, pairing->left_out_ns);

	/* A command that starts late has waited for work that was not recorded. */
	const int64_t resumed_ns =
		start_ns - asked_ns > PROMPT_NS ? start_ns : MIN(gaps.bounds.end_ns, start_ns);
	const int64_t passed_ns = MAX(resumed_ns - until_ns, 0);
	const int64_t before_ns = MIN(MAX(gaps.bounds.start_ns - until_ns, 0), passed_ns);

	return (struct skip){true, before_ns, passed_ns - before_ns};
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
		action->asked_ns > pairing->left_out_ns
			? pairing_skip(activity, pairing, action->asked_ns, action->span->start_ns)
			: (struct skip){0};

	if (stretch)
		stretch->actions++;
	action->after_gap = skip.any;
	action->skipped_ns = skip.unrecorded_ns;
	return skip;
}

/* Of the processes that matter, the one that was recorded for longest. */
int64_t activity_unrecorded_ns(const struct activity *activity, const struct gpuprof_device *device,
			       int64_t end_ns, bool of_budget_too)
{
	const struct period whole = {0, end_ns};
	int64_t least_ns = INT64_MAX;

	vec_each (item, &activity->by_pair.values) {
		const struct pairing *pairing = *item;
		const struct process_gaps *gaps = gaps_of(&activity->gaps, pairing->process);
		const int64_t ns =
			gaps_overlap(gaps, pairing->backend, whole, of_budget_too).total_ns;

		if (!device || pairing->device->device == device)
			least_ns = MIN(least_ns, ns);
	}
	for (size_t i = 0; !activity->pairings && i < activity->gaps.processes.count; i++) {
		const struct process_gaps *gaps = activity->gaps.processes.at[i];
		const int64_t ns = gaps_overlap(gaps, NULL, whole, of_budget_too).total_ns;

		if (gaps || (i < activity->hosts.count && activity->hosts.at[i]))
			least_ns = MIN(least_ns, ns);
	}
	return least_ns == INT64_MAX ? 0 : least_ns;
}
