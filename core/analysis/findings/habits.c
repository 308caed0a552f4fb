/* The findings that counts of commands show. docs/findings.md lists their thresholds. */
#include "analysis/findings/judge.h"

#include "analysis/findings/mends.h"
#include "analysis/findings/throttling.h"
#include "host/units.h"

#include <ctype.h>

#define LEAST_KERNELS 100
#define LEAST_TRANSFERS 50

struct finding {
	char *text; /* NULL if there is nothing to say */
	int64_t cost_ns;
	struct example example;
	const struct gpuprof_device *device;
};

/* A device, for the rules that look at one. */
struct subject {
	const struct analysis *analysis;
	const struct device_evidence *evidence;
	int64_t busy_ns;
	int64_t active_ns; /* from its first command to its last, without one-time stalls */
	double scale; /* how often the run has what the evidence covers */
};

struct rule {
	const char *id, *advice;
	struct finding (*of_device)(const struct subject *device);
	struct finding (*of_run)(const struct analysis *analysis, const struct evidence *evidence);
	/* For those that a step may have: how to mend it, and the percentage that this must gain.
	 */
	void (*mend)(const struct node *node, struct timing *timing, const void *graph);
	int64_t least_gain;
};

static bool matters(int64_t cost_ns, int64_t whole_ns, int64_t percent)
{
	return cost_ns >= LEAST_COST_NS && cost_ns >= whole_ns / 100 * percent;
}

static struct finding finding(int64_t cost_ns, const struct pile *pile, char *text)
{
	return (struct finding){.text = text, .cost_ns = cost_ns, .example = pile->example};
}

static struct figure mean_time(int64_t total_ns, const struct pile *pile)
{
	return figure_time((double)total_ns / (double)pile->count);
}

static struct finding sync_every_launch(const struct subject *device)
{
	const struct pile *alone = &device->evidence->alone;
	/* The host's own work could hide behind the kernels, but only for as long as they run. */
	const int64_t cost_ns =
		alone->cost_ns + MIN(device->evidence->alone_host_ns, alone->total_ns);

	if (!alone->count || !matters(cost_ns, device->active_ns, 3))
		return (struct finding){0};
	return finding(
		cost_ns, alone,
		xprintf("The host waited for the device before each of %s launches in a row, "
			"which left it idle for %s on average.",
			figure_count(alone->count).text,
			mean_time(alone->cost_ns + device->evidence->alone_host_ns, alone).text));
}

static struct finding tiny_kernels(const struct subject *device)
{
	const struct pile *tiny = &device->evidence->tiny;

	if ((double)tiny->count * device->scale < LEAST_KERNELS ||
	    !matters(tiny->cost_ns, device->active_ns, 10))
		return (struct finding){0};
	return finding(tiny->cost_ns, tiny,
		       xprintf("%s of %s kernels ran for under %s: on average %s of work, after %s "
			       "of launch overhead.",
			       figure_count(tiny->count).text,
			       figure_count(device->evidence->kernels).text,
			       figure_time(TINY_KERNEL_NS).text,
			       mean_time(tiny->total_ns, tiny).text,
			       mean_time(tiny->cost_ns, tiny).text));
}

static struct finding small_transfers(const struct subject *device)
{
	const struct pile *small = &device->evidence->small;

	if ((double)small->count * device->scale < LEAST_TRANSFERS ||
	    !matters(small->cost_ns, device->active_ns, 10))
		return (struct finding){0};
	return finding(small->cost_ns, small,
		       xprintf("%s of %s transfers were small: on average %s, for %s each with "
			       "its overhead.",
			       figure_count(small->count).text,
			       figure_count(device->evidence->transfers).text,
			       figure_bytes((double)small->bytes / (double)small->count).text,
			       mean_time(small->cost_ns, small).text));
}

static struct finding pageable_copies(const struct subject *device)
{
	const struct pile *pageable = &device->evidence->pageable;

	if (!matters(pageable->cost_ns, device->active_ns, 5))
		return (struct finding){0};
	return finding(
		pageable->cost_ns, pageable,
		xprintf("%s went to or from pageable host memory, in %s copies at %.3g GB/s.",
			figure_bytes((double)pageable->bytes).text,
			figure_count(pageable->count).text,
			(double)pageable->bytes / (double)pageable->total_ns));
}

static struct finding no_overlap(const struct subject *device)
{
	const struct device_evidence *evidence = device->evidence;
	const struct pile *serial = &evidence->serial;
	const int64_t shorter_ns = MIN(serial->total_ns, evidence->computing.total_ns);
	const int64_t hidden_ns = serial->total_ns - serial->cost_ns;

	if (evidence->turns < 3 || evidence->overtakings * 4 >= evidence->turns ||
	    hidden_ns > shorter_ns / 10 || !matters(shorter_ns - hidden_ns, device->active_ns, 10))
		return (struct finding){0};
	return finding(shorter_ns - hidden_ns, serial,
		       xprintf("Kernels (%s) and transfers (%s) took turns %s times, and did not "
			       "run together.",
			       figure_time((double)evidence->computing.total_ns).text,
			       figure_time((double)serial->total_ns).text,
			       figure_count(evidence->turns).text));
}

static struct finding throttled(const struct subject *device)
{
	const struct device_evidence *evidence = device->evidence;
	const int64_t both_ns =
		evidence->throttling.total_ns + device->busy_ns - evidence->either.total_ns;

	if (!evidence->throttled.count || !matters(both_ns, device->busy_ns, 5) ||
	    throttling_is_ordinary(device->analysis, evidence))
		return (struct finding){0};
	return finding(both_ns, &evidence->throttled,
		       xprintf("The device was throttled (%s) for %.0f%% of its busy time.",
			       figure_name(evidence->throttled.example.label->name).text,
			       100 * (double)both_ns / (double)device->busy_ns));
}

static struct finding repeated_build(const struct analysis *analysis,
				     const struct evidence *evidence)
{
	struct pile worst = {0};

	vec_each (process, &evidence->processes) {
		if (process->rebuilt.count >= 2 && process->rebuilt.cost_ns > worst.cost_ns)
			worst = process->rebuilt;
	}
	if (!matters(worst.cost_ns, analysis->window_ns, 2))
		return (struct finding){0};
	return finding(worst.cost_ns, &worst,
		       xprintf("%s builds made nothing that the process did not have, at %s each.",
			       figure_count(worst.count).text,
			       mean_time(worst.cost_ns, &worst).text));
}

static int64_t length_ns(const struct example *example)
{
	return example->end_ns - example->start_ns;
}

/* Only its latency counts: a first launch that runs for longer may just have more work. */
static int64_t first_excess_ns(const struct kernel_evidence *kernel)
{
	const int64_t first_ns = length_ns(&kernel->first);
	const int64_t later_ns =
		kernel->later ? kernel->later_ns / (int64_t)kernel->later : first_ns;

	if (first_ns < 10 * later_ns || kernel->latency_ns < 1000000)
		return 0;
	return MIN(first_ns - later_ns, kernel->latency_ns);
}

static struct finding first_launch(const struct analysis *analysis, const struct evidence *evidence)
{
	const struct kernel_evidence *worst = NULL;
	int64_t cost_ns = 0;
	uint64_t count = 0;

	/* The first launch in a cut need not be the kernel's first. */
	if (analysis->pipeline->cut.from_ns)
		return (struct finding){0};
	vec_each (kernel, &evidence->kernels) {
		const int64_t excess_ns = first_excess_ns(kernel);

		cost_ns += excess_ns;
		count += excess_ns > 0;
		worst = !worst || excess_ns > first_excess_ns(worst) ? kernel : worst;
	}
	if (!worst || cost_ns < 10000000 || !matters(cost_ns, analysis->window_ns, 5))
		return (struct finding){0};

	char *others = count > 1 ? xprintf(" %s kernels began so.", figure_count(count).text)
				 : xstrdup("");
	char *text =
		xprintf("The first launch of %s took %s, and later ones %s.%s",
			figure_name(worst->first.label->name).text,
			figure_time((double)length_ns(&worst->first)).text,
			figure_time((double)worst->later_ns / (double)worst->later).text, others);

	free(others);
	return (struct finding){text, cost_ns, worst->first, worst->device};
}

static const struct rule rules[] = {
	{"sync-every-launch",
	 "Enqueue the next launch first, and wait only when a result is needed.", sync_every_launch,
	 NULL, mend_waits, 3},
	{"tiny-kernels", "Fuse kernels, give each more work, or replay them as a graph.",
	 tiny_kernels, NULL, mend_tiny_kernels, 10},
	{"small-transfers", "Pack the data into fewer transfers, or keep it on the device.",
	 small_transfers, NULL, mend_small_transfers, 10},
	{"pageable-copies", "Copy from and to pinned host memory.", pageable_copies, NULL,
	 mend_pageable_copies, 5},
	{"no-overlap", "Move the next block on a second queue while this one is computed.",
	 no_overlap, NULL, mend_no_overlap, 10},
	{"throttled", "Check the power limit and cooling; these timings may not repeat.", throttled,
	 NULL},
	{"repeated-build", "Build each program once, and keep it and its kernels.", NULL,
	 repeated_build, mend_builds, 3},
	{"first-launch", "Cache or precompile the kernels, and warm up before you measure.", NULL,
	 first_launch},
};

/*
 * Devices work side by side, so the one that loses most speaks for all. `scale` is 0 unless the
 * analysis is of some steady steps.
 */
static struct finding worst_device(const struct analysis *analysis, const struct rule *rule,
				   double scale)
{
	const struct evidence *evidence = findings_evidence(analysis);
	const struct activity *activity = &analysis->activity;
	struct finding worst = {0};

	vec_each (device, &evidence->devices) {
		const struct device_time *time =
			device->last_track ? activity->devices.at[device->device->id] : NULL;

		if (!time || !activity_knows_gaps(activity, time))
			continue;

		const int64_t active_ns =
			scale > 0 ? analysis->window_ns
				  : device->last_ns - device->first_ns - device->stalled_ns;
		struct finding found = rule->of_device(
			&(struct subject){analysis, device, time->busy_ns,
					  MAX(active_ns, time->busy_ns), MAX(scale, 1)});

		if (found.cost_ns <= worst.cost_ns) {
			free(found.text);
			continue;
		}
		free(worst.text);
		worst = found;
		worst.device = device->device;
	}
	return worst;
}

static struct gpuprof_finding public_form(const struct judge *judge, const struct rule *rule,
					  struct finding found)
{
	return (struct gpuprof_finding){
		.id = rule->id,
		.text = findings_keep(judge->analysis, found.text),
		.advice = rule->advice,
		.cost_ns = found.cost_ns,
		.name = found.example.label->name,
		.start_ns = found.example.start_ns,
		.duration_ns = length_ns(&found.example),
		.device = found.device ? found.device->name : NULL,
		.stack = found.example.stack,
	};
}

/* The whole run's figures stand, unless set-up and warm-up have a noticeable part in them. */
static struct finding of_steps(const struct judge *judge, const struct analysis *steps,
			       const struct rule *rule, const struct finding *whole)
{
	const struct graph *graph = &judge->model->graph;
	const double scale = judge->model->steady_count / (double)graph->steps;
	const struct finding part =
		rule->of_device ? worst_device(steps, rule, scale) : (struct finding){0};
	const int64_t cost_ns = (int64_t)((double)part.cost_ns * scale);
	struct finding found = *whole;

	if (part.text && (!whole->text || llabs(whole->cost_ns - cost_ns) * 5 > cost_ns)) {
		found = part;
		found.text = xprintf("In %s steady steps, %c%s", figure_count(graph->steps).text,
				     tolower((unsigned char)*part.text), part.text + 1);
		found.cost_ns = cost_ns;
		found.example.start_ns += graph->first->start_ns;
		found.example.end_ns += graph->first->start_ns;
	} else {
		found.text =
			whole->text && (part.text || rule->of_run) ? xstrdup(whole->text) : NULL;
	}
	free(part.text);
	return found;
}

/* Returns whether the steady steps have it. */
static bool judge_in_steps(struct judge *judge, const struct analysis *steps,
			   const struct rule *rule, const struct finding *whole)
{
	const struct finding found = of_steps(judge, steps, rule, whole);

	if (!found.text)
		return false;

	struct gpuprof_finding finding = public_form(judge, rule, found);
	const struct mend mend = {rule->mend, &judge->model->graph};

	/* Only copies from pinned memory can overlap. */
	if (rule->of_device == no_overlap && judge->pageable)
		return true;
	if (!judge_weigh(judge, &finding, &mend, rule->least_gain))
		return false;
	judge->pageable |= rule->of_device == pageable_copies;
	judge->waits_always |= rule->of_device == sync_every_launch;
	if (rule->of_device == tiny_kernels)
		judge->tiny_gain_ns = finding.step_cost_ns;
	else
		judge->explained_ns = MAX(judge->explained_ns, finding.step_cost_ns);
	findings_add(judge->analysis, &finding);
	return true;
}

/* What is not in the steady step is paid once, and must matter to the whole run. */
static void judge_rule(struct judge *judge, const struct analysis *steps, const struct rule *rule)
{
	const struct analysis *analysis = judge->analysis;
	const struct finding whole = rule->of_run
					     ? rule->of_run(analysis, findings_evidence(analysis))
					     : worst_device(analysis, rule, 0);
	const bool stepwise = steps && rule->mend;

	if ((stepwise && judge_in_steps(judge, steps, rule, &whole)) || !whole.text ||
	    (stepwise && rule->of_device &&
	     judge_is_all_loop(judge, &whole.example, whole.cost_ns))) {
		free(whole.text);
		return;
	}

	const struct gpuprof_finding finding = public_form(judge, rule, whole);

	if (rule->of_run == first_launch || rule->of_run == repeated_build)
		judge->start_up_ns += whole.cost_ns;
	findings_add(analysis, &finding);
}

void judge_habits(struct judge *judge)
{
	static const struct analyser *const analysers[] = {&finding_analyser, NULL};
	const struct graph *graph = judge->model ? &judge->model->graph : NULL;
	struct pipeline window;
	struct analysis steps;

	if (graph) {
		pipeline_narrow(&window, judge->analysis->pipeline, graph->first->start_ns,
				graph_end_ns(graph));
		window.cut.peer_of = judge->model->iterations->process;
		analysis_run(&steps, &window, analysers, NULL, NULL);
	}
	for (size_t i = 0; i < LENGTH(rules); i++)
		judge_rule(judge, graph ? &steps : NULL, &rules[i]);
	if (graph) {
		analysis_free(&steps);
		pipeline_close(&window);
	}
}
