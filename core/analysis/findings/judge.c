/* The order of the rules, and what a mend would gain. */
#include "analysis/findings/judge.h"

#include "analysis/findings/mends.h"
#include "host/units.h"

/* The loop may be a small part of what the device does. */
static bool is_enough(const struct judge *judge, double gain_ns, double step_ns, int64_t percent)
{
	const struct step_model *model = judge->model;
	const int64_t busy_ns =
		judge->analysis->activity.devices.at[model->iterations->device->id]->busy_ns;

	return gain_ns * 100 >= step_ns * (double)percent &&
	       gain_ns * model->steady_count >= (double)MAX(LEAST_COST_NS, busy_ns / 100);
}

double judge_gain_once_fed_ns(const struct judge *judge, const struct mend *mend)
{
	return step_gain_ns(judge->model, &(struct mend){mend_input, NULL, mend}) -
	       (double)judge->starved_ns;
}

bool judge_weigh(const struct judge *judge, struct gpuprof_finding *finding,
		 const struct mend *mend, int64_t percent)
{
	const struct step_model *model = judge->model;
	const double alone_ns = step_gain_ns(model, mend);
	const bool alone = is_enough(judge, alone_ns, model->steady_ns, percent);
	double gain_ns = alone_ns;

	if (judge->starved) {
		const double later_ns = judge_gain_once_fed_ns(judge, mend);

		if (!alone && !is_enough(judge, later_ns,
					 model->steady_ns - (double)judge->starved_ns, percent))
			return false;
		if (!alone)
			finding->text =
				findings_keep(judge->analysis,
					      xprintf("%s Mending it gains %s a step, but only "
						      "once the input keeps up.",
						      finding->text, figure_time(later_ns).text));
		/* What it gains by hiding the input is that finding's first. */
		gain_ns = MAX(alone ? later_ns : 0,
			      MIN(MAX(alone_ns, later_ns), (double)judge->starved_ns - 1));
	} else if (!alone) {
		return false;
	}
	finding->step_cost_ns = llround(gain_ns);
	finding->predicted_period_ns = llround(model->steady_ns - alone_ns);
	if (!finding->cost_ns)
		finding->cost_ns = llround(gain_ns * model->steady_count);
	return true;
}

bool judge_is_all_loop(const struct judge *judge, const struct example *example, int64_t cost_ns)
{
	const struct iterations *iterations = judge->model->iterations;
	const struct loop *loop = &iterations->search.loops.main;

	return (example->start_ns >= loop->start_ns && example->start_ns < loop->end_ns) ||
	       (iterations_share(iterations) >= 0.5 && cost_ns < judge->analysis->window_ns / 10);
}

static void finish(const struct analysis *analysis, void *state)
{
	const struct step_model *model = analysis_state(analysis, &step_analyser);
	struct judge judge = {analysis, model->known ? model : NULL};

	if (!analysis_sees_all(analysis))
		return;
	if (judge.model) {
		judge_input(&judge);
		judge_stalls(&judge);
	}
	judge_habits(&judge);
	if (judge.model) {
		judge_waits(&judge);
		judge_host(&judge);
		judge_warm_up(&judge);
	}
}

const struct analyser judge_analyser = {1, .finish = finish};
