/* The finding starved-input: the GPU waits for its next data. */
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
	finding.advice = !profile.state ? "Prepare the input ahead of time, on more threads or "
					  "processes, or make that cheaper."
			 : profile.waits
				 ? "Add workers, or make their work cheaper, unless the program "
				   "waits on purpose, as a player does for its next frame."
				 : "Prepare the input ahead of time in other threads or "
				   "processes, or on the GPU.";
	judge->starved = true;
	judge->starved_ns = finding.step_cost_ns;
	findings_add(judge->analysis, &finding);
}
