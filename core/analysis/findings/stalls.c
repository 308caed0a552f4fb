/* The finding periodic-stall: long gaps that only some steps have. */
#include "analysis/findings/judge.h"
#include "analysis/findings/wording.h"
#include "analysis/iterations/slow_causes.h"
#include "host/units.h"

/* A busy machine makes shorter stalls of its own, at no fixed interval. */
#define LONGER_THAN_A_TIME_SLICE_NS 20000000
#define LEAST_SHARE 0.05
#define LEAST_IRREGULAR_SHARE 0.2

static bool is_stall(const struct node *call, const void *context)
{
	return call->work == HOST_STALL;
}

/* In a step. */
static double stalled_ns(const struct graph *graph)
{
	double total_ns = 0;

	vec_each (node, &graph->nodes)
		total_ns += node->work == HOST_STALL ? (double)node->timing.gap_ns : 0;
	return total_ns / (double)graph->steps;
}

/* Such as a checkpoint whenever the loss has improved. */
static struct recurrence irregular_stalls(const struct loop *loop)
{
	const struct iteration *usual = &loop->list.at[loop->representative - 1];
	struct recurrence found = {0};

	for (size_t i = loop->warm_up; i + 1 < loop->list.count; i++) {
		const struct iteration *step = &loop->list.at[i];
		const int64_t idle_ns =
			step->duration_ns - step->busy_ns - (usual->duration_ns - usual->busy_ns);

		if (step->duration_ns <= loop->slow_ns || step->duration_ns > loop->once_ns ||
		    idle_ns < MAX(LONGER_THAN_A_TIME_SLICE_NS, loop->median_ns))
			continue;
		found.count++;
		found.excess_ns += idle_ns;
		found.example = i;
	}
	found.excess_ns /= (int64_t)MAX(found.count, 1);
	return found;
}

static bool is_saving(const struct host_profile *profile)
{
	return (profile->state && strcmp(profile->state, GPUPROF_SAMPLE_WRITING) == 0) ||
	       (profile->inside && strcasestr(profile->inside->function, "save"));
}

/* `graph` has at least one of them, unless they are not the host's own. */
static struct gpuprof_finding describe(const struct judge *judge, const struct recurrence *stall,
				       const struct graph *graph)
{
	const struct iterations *iterations = judge->model->iterations;
	const struct loop *loop = &iterations->search.loops.main;
	const struct iteration *example = &loop->list.at[stall->example];
	const struct host_profile profile = host_profile_of(graph, is_stall, NULL);
	struct gpuprof_finding finding = wording_finding(judge, "periodic-stall", &profile);
	const struct figure excess = figure_time((double)stall->excess_ns),
			    count = figure_count(stall->count);
	char *difference =
		slow_causes_describe(judge->analysis, example,
				     &loop->list.at[loop->representative - 1], iterations->device);
	const char *activity = wording_activity(judge, &profile);

	finding.text = findings_keep(
		judge->analysis,
		stall->every ? xprintf("Every %s step takes %s longer, %s times in all: %s.%s",
				       figure_ordinal(stall->every).text, excess.text, count.text,
				       difference, activity)
			     : xprintf("%s of %s steps stall, for %s on average; #%zu: %s.%s",
				       count.text, figure_count(loop->count).text, excess.text,
				       stall->example + 1, difference, activity));
	free(difference);
	finding.situation = profile.in_loader	  ? "loader"
			    : is_saving(&profile) ? "saving"
						  : profile.state;
	finding.advice =
		profile.in_loader
			? "Keep the loader's workers running, and let them fetch further ahead."
			: "Do that work less often, or on another thread while the GPU goes on.";
	finding.name = judge->model->graph.opener->label->name;
	finding.start_ns = example->start_ns;
	finding.duration_ns = example->duration_ns;
	finding.cost_ns = stall->excess_ns * (int64_t)stall->count;
	return finding;
}

/* Extra work for the GPU, such as a validation pass, is no stall. The headline tells of it. */
void judge_stalls(const struct judge *judge)
{
	const struct step_model *model = judge->model;
	const struct loop *loop = &model->iterations->search.loops.main;
	const struct recurrence *regular = &model->iterations->recurrences[RECURRING_SLOW];
	const struct recurrence stall = regular->every ? *regular : irregular_stalls(loop);
	const double listed = (double)(loop->list.count - loop->warm_up);
	const double gain_ns =
		(double)stall.excess_ns *
		(stall.every ? 1 / (double)stall.every : (double)stall.count / listed);
	const double seen_ns = stalled_ns(&model->graph);

	if (stall.count < 2 || stall.busy_excess_ns * 3 > stall.excess_ns * 2 ||
	    gain_ns < (stall.every ? LEAST_SHARE : LEAST_IRREGULAR_SHARE) * model->steady_ns ||
	    gain_ns * model->steady_count < LEAST_COST_NS)
		return;

	/* The model's steps may have none of them. */
	struct graph one = {&loop->list.at[stall.example], 1};
	const bool apart =
		seen_ns * 2 < gain_ns && graph_build(&one, judge->analysis, model->iterations);

	/* Otherwise they are the loader's bursts. */
	if (!judge->starved || seen_ns * 2 >= gain_ns ||
	    stalled_ns(&one) * 2 >= (double)stall.excess_ns) {
		struct gpuprof_finding finding =
			describe(judge, &stall, apart ? &one : &model->graph);

		if (stall.every || loop_stalls_recur(loop)) {
			finding.step_cost_ns = llround(gain_ns);
			finding.predicted_period_ns =
				llround(MAX(model->steady_ns - gain_ns,
					    MIN((double)loop->median_ns, loop_period_ns(loop))));
		}
		findings_add(judge->analysis, &finding);
	}
	graph_free(&one);
}
