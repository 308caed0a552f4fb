/* The findings about a host that cannot keep ahead of its GPU: hidden-wait and host-bound. */
#include "analysis/findings/mends.h"
#include "analysis/findings/wording.h"
#include "host/places.h"
#include "host/units.h"

/* A narrower remedy that gains this much of what a wider one would is the one to give. */
#define MOST_OF 0.7
/* The host's work on one launch: what a script often takes, and what no framework does. */
#define USUAL_LAUNCH_NS 100000
#define LONGER_THAN_A_LAUNCH_NS 1000000

/* The host's part of the critical path, in one step. */
struct host_share {
	double own_ns, long_ns; /* between calls; the second is the part in long gaps */
	double launch_ns,
		other_ns; /* in calls that enqueue, with their latency; and in the others */
	double commands, in_graphs, busy_ns;
	const struct node *longest_other;
};

static bool is_long(const struct step_model *model, const struct node *call)
{
	const double share = call->timing.gap_ns >= LONGER_THAN_A_LAUNCH_NS ? 0.02 : 0.1;

	return call->work == HOST_OWN &&
	       (double)call->timing.gap_ns >= MAX(share * model->steady_ns, USUAL_LAUNCH_NS);
}

static struct host_share share_of(const struct step_model *model)
{
	const struct graph *graph = &model->graph;
	const double each = 1 / (double)graph->steps;
	struct host_share share = {0};

	for (size_t i = 0; i < graph->steps; i++)
		share.busy_ns += (double)graph->first[i].busy_ns * each;
	vec_each (node, &graph->nodes) {
		const struct critical *critical = step_critical(model, node);

		if (node_is_command(node)) {
			const bool counts = node >= graph->opener && node < graph->closer;

			share.commands += counts ? each : 0;
			share.in_graphs += counts && node->in_graph ? each : 0;
			continue;
		}
		share.own_ns += node->work == HOST_OWN ? (double)critical->gap_ns * each : 0;
		share.long_ns += is_long(model, node) ? (double)critical->gap_ns * each : 0;
		*(node->command || node->role == IS_WAIT ? &share.launch_ns : &share.other_ns) +=
			(double)critical->own_ns * each;
		if (!node->command && node->role != IS_WAIT &&
		    (!share.longest_other ||
		     critical->own_ns > step_critical(model, share.longest_other)->own_ns))
			share.longest_other = node;
	}
	return share;
}

/* The one of the chosen waits that blocked for longest, with their number in a step. */
static const struct node *longest_wait(const struct graph *graph, bool hidden, double *count)
{
	const struct node *longest = NULL;

	vec_each (call, &graph->nodes) {
		if (hidden ? !is_hidden_wait(call) : call->role != IS_WAIT)
			continue;
		*count += call->before && is_hidden_wait(call->before) && call->role == IS_WAIT
				  ? 0
				  : 1 / (double)graph->steps;
		if (!longest || call->end_ns - call->start_ns > longest->end_ns - longest->start_ns)
			longest = call;
	}
	return longest;
}

void judge_waits(struct judge *judge)
{
	double count = 0;
	const struct node *wait = longest_wait(&judge->model->graph, true, &count);

	if (!wait || judge->waits_always)
		return;

	const struct node *copy =
		wait->command || wait->role != IS_WAIT ? wait->command : wait->before->command;
	char *often = count < 1.5 ? xstrdup("") : xprintf(" A step has %.0f such waits.", count);
	char *why = copy ? xprintf("%s %s", copy->role == IS_D2H ? "Reading back" : "Uploading",
				   figure_bytes((double)copy->bytes).text)
			 : xstrdup(figure_name(wait->label->name).text);
	struct gpuprof_finding finding = {
		.id = "hidden-wait",
		.text = findings_keep(judge->analysis,
				      xprintf("%s makes the host wait for all the GPU's work, and "
					      "the GPU then idles until the host launches more.%s",
					      why, often)),
		.advice = !copy ? "Keep that call out of the step: allocate once, and reuse."
			  : copy->role == IS_D2H ? "Keep the value on the GPU, and read it a step "
						   "later or less often."
						 : "Keep small values on the GPU, or upload them "
						   "from pinned memory without waiting.",
		.situation = !copy		    ? "call"
			     : copy->role == IS_D2H ? "read"
						    : "upload",
		.name = wait->label->name,
		.start_ns = wait->start_ns,
		.duration_ns = wait->end_ns - wait->start_ns,
		.device = judge->model->iterations->device->name,
		.stack = wait->stack,
	};

	free(often);
	free(why);
	if (!judge_weigh(judge, &finding, &(struct mend){mend_hidden_waits}, 5) ||
	    (double)judge->explained_ns >= MOST_OF * (double)finding.step_cost_ns * 1.25)
		return;
	judge->explained_ns = MAX(judge->explained_ns, finding.step_cost_ns);
	findings_add(judge->analysis, &finding);
}

static bool is_critical_own(const struct node *call, const void *model)
{
	return call->work == HOST_OWN && step_critical(model, call)->gap_ns > 0;
}

static bool is_critical_long(const struct node *call, const void *model)
{
	return is_critical_own(call, model) && is_long(model, call);
}

static void mend_long_gaps(const struct node *node, struct timing *timing, const void *model)
{
	if (!node_is_command(node) && is_long(model, node))
		timing->gap_ns = 0;
}

static void mend_call(const struct node *node, struct timing *timing, const void *label)
{
	if (node->label == label)
		timing->own_ns = 0;
}

/* Says so if the host's work would hide behind the GPU's, but for a wait. */
static const char *about_wait(const struct judge *judge, double long_ns)
{
	const struct step_model *model = judge->model;
	double count = 0;
	const struct node *wait = longest_wait(&model->graph, false, &count);
	const double gain_ns = wait ? step_gain_ns(model, &(struct mend){mend_waits}) : 0;

	if (!wait || gain_ns < MOST_OF * long_ns)
		return "";

	char *place = wait->stack ? location_place(wait->stack->site) : NULL;
	char *text = xprintf(" Without the wait in %s%s%s, the two would overlap.",
			     figure_name(wait->label->name).text, place ? " at " : "",
			     place ? place : "");

	free(place);
	return findings_keep(judge->analysis, text);
}

static struct gpuprof_finding in_one_place(const struct judge *judge,
					   const struct host_share *share)
{
	const struct host_profile profile =
		host_profile_of(&judge->model->graph, is_critical_long, judge->model);
	struct gpuprof_finding finding = wording_finding(judge, "host-bound", &profile);

	finding.text = findings_keep(
		judge->analysis,
		xprintf("The GPU has nothing to do for %s of a step, in long pauses between the "
			"host's calls.%s%s",
			figure_time(MIN(share->long_ns, judge->model->steady_ns - share->busy_ns))
				.text,
			wording_activity(judge, &profile), about_wait(judge, share->long_ns)));
	finding.situation = "pause";
	finding.advice = "Make that work cheaper, or do it while the GPU runs the next step.";
	return finding;
}

static struct gpuprof_finding in_calls(const struct judge *judge, const struct host_share *share)
{
	const struct node *call = share->longest_other;

	return (struct gpuprof_finding){
		.id = "host-bound",
		.text = findings_keep(judge->analysis,
				      xprintf("The GPU waits while the host spends %s of a step in "
					      "calls that launch nothing, such as %s.",
					      figure_time(share->other_ns).text,
					      figure_name(call->label->name).text)),
		.advice = "Keep those calls out of the step: allocate, register and create once, "
			  "and reuse.",
		.situation = "calls",
		.name = call->label->name,
		.start_ns = call->start_ns,
		.duration_ns = call->end_ns - call->start_ns,
		.device = judge->model->iterations->device->name,
		.stack = call->stack,
	};
}

static struct gpuprof_finding in_launching(const struct judge *judge,
					   const struct host_share *share)
{
	const struct host_profile profile =
		host_profile_of(&judge->model->graph, is_critical_own, judge->model);
	struct gpuprof_finding finding = wording_finding(judge, "host-bound", &profile);
	const bool graphs = share->in_graphs * 2 >= share->commands;

	finding.text = findings_keep(
		judge->analysis,
		xprintf("The GPU runs a step's %s commands in %s, faster than the host launches "
			"them: it spends %s in its own code and %s in runtime calls.%s",
			figure_count((uint64_t)llround(share->commands)).text,
			figure_time(share->busy_ns).text, figure_time(share->own_ns).text,
			figure_time(share->launch_ns + share->other_ns).text,
			capture_is_imported(judge->analysis->pipeline->source->captures.at[0])
				? " Some of that is the cost of the profiler that wrote this trace."
				: ""));
	/* One operator of hundreds is no place to look at. */
	if (!stack_is_own(finding.stack) && profile.share < 0.3)
		finding.stack = NULL;
	finding.situation = graphs ? "graph" : "launches";
	finding.advice = graphs ? "The kernels are in a graph already. Give each step more work, "
				  "or move the rest of the step into the graph."
				: "Give each launch more work, fuse kernels, or record the step "
				  "once and replay it.";
	return finding;
}

/* The host would keep ahead, but for its waits. */
static struct gpuprof_finding after_waits(const struct judge *judge, const struct host_share *share,
					  const struct node *wait)
{
	return (struct gpuprof_finding){
		.id = "host-bound",
		.text = findings_keep(
			judge->analysis,
			xprintf("After the host's wait in %s, the GPU has nothing queued. It idles "
				"while the host spends %s of a step in its own code and %s in "
				"runtime calls.",
				figure_name(wait->label->name).text,
				figure_time(share->own_ns).text,
				figure_time(share->launch_ns + share->other_ns).text)),
		.advice = "Launch the next work before waiting for this, or wait less often.",
		.situation = "wait",
		.name = wait->label->name,
		.start_ns = wait->start_ns,
		.duration_ns = wait->end_ns - wait->start_ns,
		.device = judge->model->iterations->device->name,
		.stack = wait->stack,
	};
}

/* NULL unless doing without waits gains most of what launching at no cost would. */
static const struct node *wait_to_blame(const struct step_model *model)
{
	double count = 0;
	const struct node *wait = longest_wait(&model->graph, false, &count);

	return wait && step_gain_ns(model, &(struct mend){mend_waits}) >=
				       0.9 * step_gain_ns(model, &(struct mend){mend_launches})
		       ? wait
		       : NULL;
}

void judge_host(const struct judge *judge)
{
	const struct step_model *model = judge->model;
	const struct host_share share = share_of(model);
	const double host_ns = share.own_ns + share.launch_ns + share.other_ns;
	const struct node *wait = host_ns < share.busy_ns ? wait_to_blame(model) : NULL;
	struct gpuprof_finding finding;
	struct mend mend = {mend_launches};

	if (share.long_ns * 2 > host_ns) {
		finding = in_one_place(judge, &share);
		mend = (struct mend){mend_long_gaps, model};
	} else if (share.longest_other && share.other_ns * 2 > host_ns) {
		finding = in_calls(judge, &share);
		mend = (struct mend){mend_call, share.longest_other->label};
	} else if (judge->tiny_gain_ns && share.own_ns < 0.2 * model->steady_ns) {
		return;
	} else if (wait) {
		finding = after_waits(judge, &share, wait);
	} else {
		finding = in_launching(judge, &share);
	}
	if (judge->starved && judge_gain_once_fed_ns(judge, &mend) < 0.15 * model->steady_ns)
		return;
	if (!finding.name || !judge_weigh(judge, &finding, &mend, 15) ||
	    ((double)judge->explained_ns >= MOST_OF * (double)finding.step_cost_ns &&
	     (double)(finding.step_cost_ns - judge->explained_ns) < 0.2 * model->steady_ns))
		return;
	findings_add(judge->analysis, &finding);
}
