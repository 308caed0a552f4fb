/* The findings about single long gaps in a step: starved-input and periodic-stall. */
#include "analysis/findings/mends.h"
#include "analysis/findings/wording.h"
#include "host/units.h"

static bool is_work(const struct node *call, const void *work)
{
	return call->work == *(const enum host_work *)work;
}

void judge_input(struct judge *judge)
{
	const struct step_model *model = judge->model;
	const struct host_profile profile =
		host_profile_of(&model->graph, is_work, &(enum host_work){HOST_INPUT});
	struct gpuprof_finding finding = wording_finding(judge, "starved-input", &profile);

	if (!profile.longest || !judge_weigh(judge, &finding, &(struct mend){mend_input}, 10))
		return;
	finding.text = findings_keep(judge->analysis,
				     xprintf("The GPU waits %s in a step for %s.%s",
					     figure_time((double)finding.step_cost_ns).text,
					     profile.in_loader || model->graph.input_ranges.count
						     ? "the data loader's next batch"
						     : "the host to prepare its next upload",
					     wording_activity(judge, &profile)));
	finding.situation = !profile.state	? "unknown"
			    : profile.waits	? "workers"
			    : profile.in_loader ? "no-workers"
						: "inline";
	finding.advice = !profile.state	 ? "Prepare the input ahead of time, on more threads or "
					   "processes, or make that cheaper."
			 : profile.waits ? "Add workers, or make their work cheaper."
					 : "Prepare the input ahead of time in other threads or "
					   "processes, or on the GPU.";
	judge->starved = true;
	judge->starved_ns = finding.step_cost_ns;
	findings_add(judge->analysis, &finding);
}

static bool is_saving(const struct host_profile *profile)
{
	return (profile->state && strcmp(profile->state, GPUPROF_SAMPLE_WRITING) == 0) ||
	       (profile->inside && strcasestr(profile->inside->function, "save"));
}

/* Extra work for the GPU, such as a validation pass, is no stall. The headline tells of it. */
void judge_stalls(const struct judge *judge)
{
	const struct step_model *model = judge->model;
	const struct loop *loop = &model->iterations->search.loops.main;
	const struct recurrence *stall = &model->iterations->recurrences[RECURRING_SLOW];
	const double gain_ns = (double)stall->excess_ns / (double)MAX(stall->every, 1);
	const struct host_profile profile =
		host_profile_of(&model->graph, is_work, &(enum host_work){HOST_STALL});

	if (!stall->every || stall->busy_excess_ns * 3 > stall->excess_ns * 2 ||
	    gain_ns < 0.05 * model->steady_ns || gain_ns * model->steady_count < LEAST_COST_NS ||
	    (judge->starved && !profile.longest))
		return;

	const struct iteration *example = &loop->list.at[stall->example];
	const char *difference =
		iterations_recurring(judge->analysis, model->iterations, RECURRING_SLOW);
	struct gpuprof_finding finding = wording_finding(judge, "periodic-stall", &profile);

	finding.text = findings_keep(
		judge->analysis,
		xprintf("Every %s step takes %s longer, %s times in all: %s.%s",
			figure_ordinal(stall->every).text,
			figure_time((double)stall->excess_ns).text, figure_count(stall->count).text,
			difference, wording_activity(judge, &profile)));
	finding.situation = profile.in_loader	  ? "loader"
			    : is_saving(&profile) ? "saving"
						  : profile.state;
	finding.advice =
		profile.in_loader
			? "Keep the loader's workers running, and let them fetch further ahead."
			: "Do that work less often, or on another thread while the GPU goes on.";
	finding.name = model->graph.opener->label->name;
	finding.start_ns = example->start_ns;
	finding.duration_ns = example->duration_ns;
	finding.cost_ns = stall->excess_ns * (int64_t)stall->count;
	finding.step_cost_ns = llround(gain_ns);
	finding.predicted_period_ns = llround(MAX(
		model->steady_ns - gain_ns, MIN((double)loop->median_ns, loop_period_ns(loop))));
	findings_add(judge->analysis, &finding);
}
