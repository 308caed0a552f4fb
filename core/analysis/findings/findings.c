/* The rules of the core's findings. docs/analysis.md lists their thresholds. */
#include "analysis/findings/findings.h"
#include "analysis/findings/evidence.h"
#include "host/places.h"
#include "host/units.h"

#define LEAST_COST_NS 100000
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
	const struct device_evidence *evidence;
	int64_t busy_ns;
	int64_t active_ns; /* from its first command to its last, without one-time stalls */
};

struct rule {
	const char *id, *advice;
	struct finding (*of_device)(const struct subject *device);
	struct finding (*of_run)(const struct analysis *analysis, const struct evidence *evidence);
};

struct findings {
	struct evidence evidence;
	VEC(struct gpuprof_finding) found;
	string_vec texts;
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
			"which left it idle for %s each time.",
			figure_count(alone->count).text,
			mean_time(alone->cost_ns + device->evidence->alone_host_ns, alone).text));
}

static struct finding tiny_kernels(const struct subject *device)
{
	const struct pile *tiny = &device->evidence->tiny;

	if (tiny->count < LEAST_KERNELS || !matters(tiny->cost_ns, device->active_ns, 10))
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

	if (small->count < LEAST_TRANSFERS || !matters(small->cost_ns, device->active_ns, 10))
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

	if (!evidence->throttled.count || !matters(both_ns, device->busy_ns, 5))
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
	 NULL},
	{"tiny-kernels", "Fuse kernels, give each more work, or replay them as a graph.",
	 tiny_kernels, NULL},
	{"small-transfers", "Pack the data into fewer transfers, or keep it on the device.",
	 small_transfers, NULL},
	{"pageable-copies", "Copy from and to pinned host memory.", pageable_copies, NULL},
	{"no-overlap", "Move the next block on a second queue while this one is computed.",
	 no_overlap, NULL},
	{"throttled", "Check the power limit and cooling; these timings may not repeat.", throttled,
	 NULL},
	{"repeated-build", "Build each program once, and keep it and its kernels.", NULL,
	 repeated_build},
	{"first-launch", "Cache or precompile the kernels, and warm up before you measure.", NULL,
	 first_launch},
};

/* Devices work side by side, so the one that loses most speaks for all. */
static struct finding worst_device(const struct analysis *analysis, const struct evidence *evidence,
				   const struct rule *rule)
{
	const struct activity *activity = &analysis->activity;
	struct finding worst = {0};

	vec_each (device, &evidence->devices) {
		const struct device_time *time =
			device->last_track ? activity->devices.at[device->device->id] : NULL;

		if (!time || !activity_knows_gaps(activity, time))
			continue;

		const int64_t active_ns = device->last_ns - device->first_ns - device->stalled_ns;
		struct finding found = rule->of_device(
			&(struct subject){device, time->busy_ns, MAX(active_ns, time->busy_ns)});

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

static bool ranks_before(const struct gpuprof_finding *a, const struct gpuprof_finding *b)
{
	return a->step_cost_ns != b->step_cost_ns ? a->step_cost_ns > b->step_cost_ns
						  : a->cost_ns > b->cost_ns;
}

void findings_add(const struct analysis *analysis, const struct gpuprof_finding *finding)
{
	struct findings *findings = analysis_state(analysis, &finding_analyser);
	struct gpuprof_finding *place = vec_add(&findings->found);

	for (; place > findings->found.at && ranks_before(finding, &place[-1]); place--)
		*place = place[-1];
	*place = *finding;
}

static void follow(void *state, const struct activity *activity)
{
	evidence_add(&((struct findings *)state)->evidence, activity);
}

static void finish(const struct analysis *analysis, void *state)
{
	struct findings *findings = state;

	evidence_finish(&findings->evidence);
	for (size_t i = 0; i < LENGTH(rules) && analysis_sees_all(analysis); i++) {
		const struct rule *rule = &rules[i];
		struct finding found = rule->of_run
					       ? rule->of_run(analysis, &findings->evidence)
					       : worst_device(analysis, &findings->evidence, rule);

		if (!found.text)
			continue;
		strings_add(&findings->texts, found.text);
		findings_add(analysis, &(struct gpuprof_finding){
					       .id = rule->id,
					       .text = found.text,
					       .advice = rule->advice,
					       .cost_ns = found.cost_ns,
					       .name = found.example.label->name,
					       .start_ns = found.example.start_ns,
					       .duration_ns = length_ns(&found.example),
					       .device = found.device ? found.device->name : NULL,
					       .stack = found.example.stack,
				       });
	}
}

static const struct gpuprof_column columns[] = {
	{"id", GPUPROF_TYPE_TEXT},
	{"text", GPUPROF_TYPE_TEXT},
	{"cost_ns", GPUPROF_TYPE_NS},
	{"advice", GPUPROF_TYPE_TEXT},
	{"start_ns", GPUPROF_TYPE_NS},
	{"duration_ns", GPUPROF_TYPE_NS},
	{"name", GPUPROF_TYPE_TEXT},
	{"device", GPUPROF_TYPE_TEXT},
	{"file", GPUPROF_TYPE_TEXT},
	{"line", GPUPROF_TYPE_INTEGER},
	{"function", GPUPROF_TYPE_TEXT},
	{"place", GPUPROF_TYPE_TEXT},
	{"source", GPUPROF_TYPE_TEXT},
	{"step_cost_ns", GPUPROF_TYPE_NS},
	{"predicted_period_ns", GPUPROF_TYPE_NS},
};

static int rows(const struct analysis *analysis, void *state, gpuprof_row_fn each, void *context)
{
	const struct findings *findings = state;
	int status = 0;

	for (size_t i = 0; i < findings->found.count && !status; i++) {
		const struct gpuprof_finding *found = &findings->found.at[i];
		const struct gpuprof_location site =
			found->stack ? *found->stack->site : (struct gpuprof_location){0};
		char *place = found->stack ? location_place(&site) : NULL;
		const struct gpuprof_cell cells[LENGTH(columns)] = {
			cell_text(found->id),
			cell_text(found->text),
			cell_if(found->cost_ns > 0, (uint64_t)found->cost_ns),
			cell_text(found->advice),
			cell_if(found->name, (uint64_t)found->start_ns),
			cell_if(found->name, (uint64_t)found->duration_ns),
			cell_text(found->name),
			cell_text(found->device),
			cell_text(site.file),
			cell_if(site.line, site.line),
			cell_text(site.function),
			cell_text(place),
			cell_text(site.text),
			cell_if(found->step_cost_ns > 0, (uint64_t)found->step_cost_ns),
			cell_if(found->predicted_period_ns > 0,
				(uint64_t)found->predicted_period_ns),
		};

		status = each(context, cells);
		free(place);
	}
	return status;
}

static void release(void *state)
{
	struct findings *findings = state;

	strings_free(&findings->texts);
	vec_free(&findings->found);
	evidence_free(&findings->evidence);
}

static const struct table tables[] = {TABLE("findings", "Findings", 0, columns, rows)};

const struct analyser finding_analyser = {
	sizeof(struct findings), .follow = follow, .finish = finish,
	.free = release,	 TABLES(tables),
};
