/*
 * Applies a run's pauses to its processes. A process can pause and resume itself, so its own
 * account holds from its start until the first switch that it has not noticed. The run's holds for
 * the rest.
 */
#include "capture/read/pauses.h"

#include "capture/format/facts.h"
#include "guest/clock.h"

void pauses_read(struct source_capture *capture)
{
	int64_t until_ns = 0;

	for (const char *fact = NULL; (fact = facts_next(&capture->facts, "pause", fact));) {
		char *rest = NULL;
		const int64_t start_ns = strtoll(fact, &rest, 10), end_ns = strtoll(rest, NULL, 10);

		if (end_ns <= until_ns || end_ns > TIME_LIMIT)
			continue;
		periods_add(&capture->pauses, MAX(start_ns, until_ns), end_ns);
		until_ns = end_ns;
	}
}

/* NULL if the run was recording then. */
static const struct period *pause_at(const period_vec *pauses, int64_t ns)
{
	const size_t begun = COUNT_BEFORE(pauses, ns + 1);

	return begun && pauses->at[begun - 1].end_ns > ns ? &pauses->at[begun - 1] : NULL;
}

void pauses_list_unwritten(const struct source_process *process, period_vec *pauses)
{
	const period_vec *of_run = &process->capture->pauses;
	const int64_t since_ns = facts_number(&process->facts, "paused_since_ns", 0);
	const int64_t followed_ns =
		MIN(facts_number(&process->facts, "followed_ns", TIME_LIMIT), TIME_LIMIT);
	const struct period *followed = pause_at(of_run, followed_ns);
	size_t next = COUNT_BEFORE(of_run, followed_ns + 1);
	const int64_t next_ns = next < of_run->count ? of_run->at[next].start_ns : TIME_LIMIT;
	const int64_t until_ns = followed ? followed->end_ns : MIN(next_ns, process->end_ns);

	if (since_ns > 0 && until_ns > process->start_ns)
		periods_add(pauses, since_ns, until_ns);
	for (; next < of_run->count && of_run->at[next].start_ns < process->end_ns; next++) {
		if (of_run->at[next].end_ns > process->start_ns)
			*vec_add(pauses) = of_run->at[next];
	}
	periods_join(pauses);
}

/* With the run's pauses that were over before it began. */
static int64_t paused_ns_of(const struct source_process *process)
{
	const struct source_capture *capture = process->capture;
	const struct period *first = pause_at(&capture->pauses, process->start_ns);
	const struct period before = {capture->start_ns,
				      first ? first->start_ns : process->start_ns};
	period_vec unwritten = {0};

	pauses_list_unwritten(process, &unwritten);

	const int64_t ns =
		periods_within(&unwritten, (struct period){capture->start_ns, process->end_ns});

	vec_free(&unwritten);
	return facts_number(&process->facts, "paused_ns", 0) + ns +
	       periods_within(&capture->pauses, before);
}

/* After the program's last process, nothing can have overridden the run's own pauses. */
static int64_t paused_ns_at_end(const struct source_capture *capture)
{
	struct period end = {capture->start_ns, capture->end_ns};

	vec_each (item, &capture->processes.values) {
		const struct source_process *process = *item;

		if (!process->is_sampler)
			end.start_ns = MAX(end.start_ns, process->end_ns);
	}
	return periods_within(&capture->pauses, end);
}

static int64_t longest_paused_ns(const struct source_capture *capture)
{
	int64_t longest = 0;

	vec_each (item, &capture->processes.values) {
		const struct source_process *process = *item;
		/* A sampler follows the run's pauses, which are counted already. */
		const int64_t paused_ns =
			process->is_sampler && capture->pauses.count ? 0 : paused_ns_of(process);

		longest = MAX(longest, paused_ns);
	}
	return longest + paused_ns_at_end(capture);
}

void pauses_warn(struct source *source)
{
	int64_t longest = 0;
	bool placed = true; /* their times are known, and not only their length */

	vec_each (capture, &source->captures) {
		const int64_t paused_ns = longest_paused_ns(*capture);

		longest = MAX(longest, paused_ns);
	}
	vec_each (item, &source->processes) {
		const struct source_process *process = *item;

		placed &= facts_number(&process->facts, "gaps", 0) ||
			  !facts_next(&process->facts, "paused_ns", NULL);
	}
	if (longest)
		source_warn(source, "recording was paused for %.3f s, which %s",
			    (double)MIN(longest, source->run_ns) / NS_PER_S,
			    placed ? "the figures leave out" : "counts as idle time");
}
