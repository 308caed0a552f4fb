/* Divides the commands of the gaps in and beside the loop by those of an iteration. */
#include "analysis/iterations/untraced.h"

#include "analysis/stats/extrapolation.h"

/* The iterations that a stretch's two ends cut, and their neighbours, which may be left out too. */
#define CUT_ITERATIONS 4

/* A probe counts calls, and one call may run many commands. */
static double actions_per_command(const struct loop *loop, const struct sampling *sampling,
				  bool in_parts_too)
{
	double commands = 0, actions = 0;

	vec_each (stretch, &sampling->stretches) {
		if (stretch->time.end_ns <= loop->list.at[0].asked_ns ||
		    stretch->time.start_ns >= loop->end_ns || (stretch->is_part && !in_parts_too))
			continue;
		commands += stretch->commands;
		actions += (double)stretch->actions;
	}
	return commands ? actions / commands : 0;
}

/* A time window may have cut the first and the last. */
static double actions_per_iteration(const struct loop *loop)
{
	const double all = (double)loop->covered.steps;

	if (loop->count <= 2 || loop->count > loop->list.count)
		return all / (double)loop->count;
	return (all - loop->list.at[0].commands - loop->list.at[loop->count - 1].commands) /
	       (double)(loop->count - 2);
}

static double iterations_per_command(const struct loop *loop, const struct sampling *sampling)
{
	const double exact = actions_per_command(loop, sampling, false);

	return (exact > 0 ? exact : actions_per_command(loop, sampling, true)) /
	       actions_per_iteration(loop);
}

/* The stretch at that moment, if it has no more commands outside the loop than its ends cut off. */
static const struct traced_stretch *filled_stretch(const struct loop *loop,
						   const struct sampling *sampling, int64_t time_ns)
{
	const struct traced_stretch *stretch = sampling_stretch_at(sampling, time_ns);
	double iterations = CUT_ITERATIONS;

	if (!stretch)
		return NULL;
	vec_each (iteration, &loop->list)
		iterations += iteration->asked_ns >= stretch->time.start_ns &&
			      iteration->asked_ns < stretch->time.end_ns;
	return (double)stretch->actions <= iterations * actions_per_iteration(loop) ? stretch
										    : NULL;
}

/* A gap that touches this time is in or beside the loop. A cut iteration may be of any length. */
static struct period reach_of(const struct loop *loop, const struct sampling *sampling)
{
	const int64_t first_ns = loop->list.at[0].asked_ns, slack_ns = 2 * loop->median_ns;
	const struct traced_stretch *first = filled_stretch(loop, sampling, first_ns);
	const struct traced_stretch *last =
		filled_stretch(loop, sampling, loop->list.at[loop->list.count - 1].asked_ns);

	return (struct period){(first ? first->time.start_ns : first_ns) - slack_ns,
			       MAX(last ? last->time.end_ns : 0, loop->end_ns) + slack_ns};
}

struct untraced untraced_estimate(const struct loop *loop, const struct process_gaps *process,
				  const char *backend)
{
	const struct sampling *sampling = gaps_sampling(process, backend);

	if (!sampling)
		return (struct untraced){0};

	const double rate = iterations_per_command(loop, sampling);
	const int64_t from_ns = loop->list.at[0].asked_ns;
	const struct period reach = reach_of(loop, sampling);
	double inner = 0, inner_ns = 0;
	struct untraced untraced = {0};

	for (size_t i = 0; rate > 0 && i < process->gaps.count; i++) {
		const struct trace_gap *gap = &process->gaps.at[i];
		const bool within = gap->time.start_ns > from_ns && gap->time.end_ns < loop->end_ns;

		if (!gap->of_budget || gap->time.end_ns < reach.start_ns ||
		    gap->time.start_ns > reach.end_ns)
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
