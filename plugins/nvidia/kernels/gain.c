/* Sums up what launches would save, and asks the core's replay how much of that reaches the step.
 */
#include "gain.h"

#include "host/tables.h"

/* Starting and draining a kernel takes this long, however fast its code is. */
#define FLOOR_NS 4000

struct saving {
	uint64_t launches;
	int64_t total_ns, saved_ns;
	struct gpuprof_record example; /* without its attributes */
	double blocks;
};

struct named_time {
	int64_t total_ns, saved_ns;
};

struct pass {
	struct kernels *kernels;
	speedup_fn speedup;
	const void *context;
	VEC(struct named_time) by_label;
	VEC(struct saving) savings; /* by kernel id */
	VEC(int64_t) kernel_ns; /* by device id */
};

static int take_loop(void *context, const struct gpuprof_cell *row)
{
	*(struct loop *)context = (struct loop){row[0].as.integer, row[1].as.integer,
						row[2].as.integer, row[3].as.integer};
	return 0;
}

static int take_typical(void *context, const struct gpuprof_cell *row)
{
	struct loop *loop = context;

	if (!row[0].as.integer)
		return 0;
	loop->typical_start_ns = row[1].as.integer;
	loop->typical_ns = row[2].as.integer;
	return 1;
}

struct loop loop_read(const struct gpuprof_analysis *analysis)
{
	struct loop loop = {0};

	table_read(analysis->report, "iterations",
		   (const char *const[]){"start_ns", "end_ns", "period_ns", "count", NULL},
		   take_loop, &loop);
	table_read(analysis->report, "iterations_list",
		   (const char *const[]){"representative", "start_ns", "duration_ns", NULL},
		   take_typical, &loop);
	return loop.period_ns > 0 && loop.count > 0 ? loop : (struct loop){0};
}

static int64_t saved_ns(const struct pass *pass, const struct kernel *kernel, double blocks,
			int64_t duration_ns)
{
	const double speedup = pass->speedup(pass->context, kernel, blocks);

	if (speedup <= 1 || duration_ns <= FLOOR_NS)
		return 0;
	return (int64_t)((double)(duration_ns - FLOOR_NS) * (1 - 1 / speedup));
}

static int read_batch(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct pass *pass = context;

	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *launch = records[i];
		double blocks = 0;
		const struct kernel *kernel = kernels_find(pass->kernels, launch, &blocks);
		const int64_t ns = kernel ? saved_ns(pass, kernel, blocks, launch->duration_ns) : 0;

		if (!kernel)
			continue;
		*vec_slot(&pass->kernel_ns, kernel->key.device->id) += launch->duration_ns;
		vec_slot(&pass->by_label, launch->label->id)->total_ns += launch->duration_ns;
		if (!ns)
			continue;

		struct saving *saving = vec_slot(&pass->savings, kernel->id);

		/* The last that is no shorter than the mean is neither a small one nor a first. */
		if (!saving->launches ||
		    launch->duration_ns >= saving->total_ns / (int64_t)saving->launches * 9 / 10) {
			saving->example = *launch;
			saving->blocks = blocks;
		}
		saving->launches++;
		saving->total_ns += launch->duration_ns;
		saving->saved_ns += ns;
	}
	return 0;
}

/* Mending a kernel mends it on every device. */
static bool is_twin(const struct kernel *a, const struct kernel *b)
{
	return a->key.label == b->key.label && a->key.device != b->key.device;
}

static struct gain sum_up(struct pass *pass, bool alone)
{
	void *const *kernels = pass->kernels->all.values.at;
	const struct saving *worst = NULL;
	struct gain gain = {0};

	vec_each (saving, &pass->savings)
		worst = saving->saved_ns > (worst ? worst->saved_ns : 0) ? saving : worst;
	if (!worst)
		return gain;
	gain.worst = kernels[worst - pass->savings.at];
	gain.blocks = worst->blocks;
	gain.kernel_ns = pass->kernel_ns.at[gain.worst->key.device->id];
	gain.finding = (struct gpuprof_finding){
		.size = sizeof(gain.finding),
		.name = worst->example.label->name,
		.start_ns = worst->example.start_ns,
		.duration_ns = worst->example.duration_ns,
		.device = gain.worst->key.device->name,
		.stack = worst->example.stack,
	};
	vec_each (saving, &pass->savings) {
		const struct kernel *kernel = kernels[saving - pass->savings.at];

		if (!saving->launches || (alone && saving != worst && !is_twin(kernel, gain.worst)))
			continue;
		pass->by_label.at[kernel->key.label->id].saved_ns += saving->saved_ns;
		if (kernel->key.device != gain.worst->key.device)
			continue;
		gain.launches += saving->launches;
		gain.total_ns += saving->total_ns;
		gain.finding.cost_ns += saving->saved_ns;
	}
	return gain;
}

/* The replay's commands have no attributes, so all of a name shrink by the same share. */
static int64_t mended_ns(void *context, const struct gpuprof_record *command)
{
	struct pass *pass = context;
	const struct named_time *time = vec_slot(&pass->by_label, command->label->id);

	if (!time->saved_ns)
		return command->duration_ns;
	return llround((double)command->duration_ns *
		       (1 - (double)time->saved_ns / (double)time->total_ns));
}

static void predict(struct pass *pass, const struct gpuprof_analysis *analysis,
		    const struct loop *loop, struct gain *gain)
{
	const int64_t predicted_ns = analysis->replay(analysis, mended_ns, pass);
	struct gpuprof_finding *finding = &gain->finding;

	if (predicted_ns) {
		finding->predicted_period_ns = predicted_ns;
		finding->step_cost_ns = MAX(analysis->step_ns - predicted_ns, 0);
		gain->share = (double)finding->step_cost_ns / (double)analysis->step_ns;
	} else if (2 * gain->kernel_ns >= loop->end_ns - loop->start_ns) {
		/* With no replay, only a device that is mostly busy is taken to set the pace. */
		finding->step_cost_ns = finding->cost_ns / loop->count;
		gain->share = (double)finding->step_cost_ns / (double)loop->period_ns;
	}
}

struct gain gain_measure(struct kernels *kernels, const struct gpuprof_analysis *analysis,
			 speedup_fn speedup, const void *context, bool alone)
{
	const struct loop loop = loop_read(analysis);
	struct pass pass = {kernels, speedup, context};

	analysis->report->records(analysis->report, loop.start_ns,
				  loop.count ? loop.end_ns : INT64_MAX, read_batch, &pass);

	struct gain gain = sum_up(&pass, alone);

	if (gain.worst && loop.count)
		predict(&pass, analysis, &loop, &gain);
	else if (gain.worst)
		gain.share = (double)gain.finding.cost_ns /
			     (double)kernels_active_ns(kernels, gain.worst->key.device);
	vec_free(&pass.by_label);
	vec_free(&pass.savings);
	vec_free(&pass.kernel_ns);
	return gain;
}
