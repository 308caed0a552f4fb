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

/* TIME_LIMIT if there is none. */
static int64_t switch_after(const period_vec *pauses, int64_t ns)
{
	const size_t begun = COUNT_BEFORE(pauses, ns + 1);

	if (begun && pauses->at[begun - 1].end_ns > ns)
		return pauses->at[begun - 1].end_ns;
	return begun < pauses->count ? pauses->at[begun].start_ns : TIME_LIMIT;
}

void pauses_list_unwritten(const struct source_process *process, period_vec *pauses)
{
	const period_vec *of_run = &process->capture->pauses;
	const int64_t since_ns = facts_number(&process->facts, "paused_since_ns", 0);
	const int64_t followed_ns = facts_number(&process->facts, "followed_ns", TIME_LIMIT);

	if (since_ns > 0)
		periods_add(pauses, since_ns, switch_after(of_run, followed_ns));
	vec_each (pause, of_run) {
		if (pause->end_ns <= process->start_ns || pause->start_ns > followed_ns)
			*vec_add(pauses) = *pause;
	}
	periods_join(pauses);
}

static int64_t paused_ns_of(const struct source_process *process)
{
	const struct source_capture *capture = process->capture;
	period_vec unwritten = {0};

	pauses_list_unwritten(process, &unwritten);

	const int64_t ns =
		periods_within(&unwritten, (struct period){capture->start_ns, process->end_ns});

	vec_free(&unwritten);
	return facts_number(&process->facts, "paused_ns", 0) + ns;
}

/* Without a process of the program, nothing can have overridden the run's own pauses. */
static int64_t run_paused_ns(const struct source_capture *capture)
{
	vec_each (process, &capture->processes.values) {
		if (!((const struct source_process *)*process)->is_sampler)
			return 0;
	}
	return periods_within(&capture->pauses,
			      (struct period){capture->start_ns, capture->end_ns});
}

void pauses_warn(struct source *source)
{
	int64_t longest = 0;
	bool placed = true; /* their times are known, and not only their length */

	vec_each (capture, &source->captures)
		longest = MAX(longest, run_paused_ns(*capture));
	vec_each (item, &source->processes) {
		const struct source_process *process = *item;
		const int64_t paused_ns = paused_ns_of(process);

		longest = MAX(longest, paused_ns);
		placed &= facts_number(&process->facts, "gaps", 0) ||
			  !facts_next(&process->facts, "paused_ns", NULL);
	}
	if (longest)
		source_warn(source, "recording was paused for %.3f s, which %s",
			    (double)MIN(longest, source->run_ns) / NS_PER_S,
			    placed ? "the figures leave out" : "counts as idle time");
}
