/* Divides the commands of the gaps in and beside the loop by those of an iteration. */
#include "analysis/iterations/untraced.h"

#include "analysis/stats/extrapolation.h"

/* A probe counts calls, and one call may run many commands. */
static double iterations_per_command(const struct loop *loop, const struct sampling *sampling)
{
	double commands = 0, actions = 0;

	vec_each (stretch, &sampling->stretches) {
		if (stretch->time.end_ns <= loop->list.at[0].asked_ns ||
		    stretch->time.start_ns >= loop->end_ns)
			continue;
		commands += stretch->commands;
		actions += (double)stretch->actions;
	}
	return commands ? actions / commands * (double)loop->count / (double)loop->covered.steps
			: 0;
}

struct untraced untraced_estimate(const struct loop *loop, const struct process_gaps *process,
				  const char *backend)
{
	const struct sampling *sampling = gaps_sampling(process, backend);
	const double rate = sampling ? iterations_per_command(loop, sampling) : 0;
	const int64_t from_ns = loop->list.at[0].asked_ns, reach_ns = 2 * loop->median_ns;
	double inner = 0, inner_ns = 0;
	struct untraced untraced = {0};

	for (size_t i = 0; rate > 0 && i < process->gaps.count; i++) {
		const struct trace_gap *gap = &process->gaps.at[i];
		const bool within = gap->time.start_ns > from_ns && gap->time.end_ns < loop->end_ns;

		if (!gap->of_budget || gap->time.end_ns < from_ns - reach_ns ||
		    gap->time.start_ns > loop->end_ns + reach_ns)
			continue;
		/* The iterations at its two ends are cut, and so are not among the traced ones. */
		untraced.count.usual += gap->commands.usual * rate + (within ? 1 : 0.5);
		/* The loop may begin or end anywhere in a gap that is beside it. */
		untraced.count.least += within ? gap->commands.least * rate : 0;
		untraced.count.most += gap->commands.most * rate + 2;
		inner += within ? gap->commands.usual * rate : 0;
		inner_ns += within ? (double)budget_gap_ns(process, backend, gap->time) : 0;
	}
	untraced.period_ns = inner >= 1 ? inner_ns / inner : 0;
	return untraced;
}
