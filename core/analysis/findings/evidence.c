/* Gathers the counts and examples that findings are judged on. */
#include "analysis/findings/evidence.h"

/* A longer gap before a command has another cause than the command's being small. */
#define MOST_OVERHEAD_NS INT64_C(200000)
#define LEAST_STREAK 16

static inline struct example example_of(const struct action *action)
{
	const struct gpuprof_record *span = action->span;

	return (struct example){span->label,
				action->role > IS_OTHER ? span->start_ns : action->ready_ns,
				span->start_ns + span->duration_ns, span->stack};
}

/* The example is renewed at each power of two, so it comes from the later half. */
static inline void pile_add(struct pile *pile, const struct action *action, int64_t cost_ns)
{
	pile->count++;
	pile->bytes += action->span->bytes;
	pile->total_ns += action->span->duration_ns;
	pile->cost_ns += cost_ns;
	if (!(pile->count & (pile->count - 1)))
		pile->example = example_of(action);
}

static void pile_move(struct pile *to, struct pile *from)
{
	if (from->count && from->count >= to->count / 2)
		to->example = from->example;
	to->count += from->count;
	to->bytes += from->bytes;
	to->total_ns += from->total_ns;
	to->cost_ns += from->cost_ns;
	*from = (struct pile){0};
}

static void end_streak(struct device_evidence *device)
{
	if (device->streak.count >= LEAST_STREAK) {
		device->alone_host_ns += device->streak_host_ns;
		pile_move(&device->alone, &device->streak);
	}
	device->streak = (struct pile){0};
	device->streak_host_ns = 0;
}

static inline void note_blocking(const struct activity *activity, struct device_evidence *device,
				 const struct action *action)
{
	if (action->blocks && device->blocks && action->blocks != device->blocks) {
		pile_add(&device->streak, action, device->overhead_ns);
		/* The line to mend is the wait's. */
		if (action->span->stack && activity_asker(activity, action)->waited_at)
			device->streak.example.stack = activity_asker(activity, action)->waited_at;
		device->streak_host_ns += device->idle_ns - device->overhead_ns;
	} else if (device->streak.count) {
		end_streak(device);
	}
	device->blocks = action->blocks;
	device->overhead_ns = device->idle_ns = 0;
}

static void note_first_launch(const struct evidence *evidence, struct device_evidence *device,
			      struct kernel_evidence *kernel, const struct action *action)
{
	const struct gpuprof_record *span = action->span;
	const struct example launch = example_of(action);
	/* It may have waited for its process's work on another device. */
	const int64_t free_ns = evidence->processes.at[span->track->process->id].busy.until_ns;

	kernel->first = launch;
	kernel->latency_ns = device->skipped ? 0 : span->start_ns - MAX(launch.start_ns, free_ns);
	kernel->device = device->device;
	if (device->kernels + device->transfers)
		device->stalled_ns += MAX(span->start_ns - launch.start_ns - action->build_ns, 0);
}

static inline void note_launch(struct evidence *evidence, struct device_evidence *device,
			       const struct action *action)
{
	const struct gpuprof_record *span = action->span;
	struct kernel_evidence *kernel = vec_slot(&evidence->kernels, span->label->id);

	if (UNLIKELY(!kernel->device)) {
		note_first_launch(evidence, device, kernel, action);
		return;
	}
	kernel->later++;
	kernel->later_ns += span->start_ns + span->duration_ns - action->ready_ns;
}

static inline void note_use(struct process_evidence *process, const struct gpuprof_label *label)
{
	process->launched_since = true;
	if (label->id < process->launched.count && process->launched.at[label->id])
		return;
	*vec_slot(&process->launched, label->id) = true;
	process->unproven = (struct pile){0};
}

static inline void take_kernel(struct evidence *evidence, struct device_evidence *device,
			       const struct action *action)
{
	const struct gpuprof_record *span = action->span;

	note_launch(evidence, device, action);
	note_blocking(evidence->activity, device, action);
	/* A kernel that shares its launch with the one before, as in a graph, costs the host
	 * nothing. */
	if (span->duration_ns < TINY_KERNEL_NS &&
	    (!span->correlation || span->correlation != device->correlation))
		pile_add(&device->tiny, action, MIN(action->overhead_ns, MOST_OVERHEAD_NS));
	device->correlation = span->correlation;
	/* Transfers before the first kernel or after the last had none to overlap with. */
	if (device->pending.count) {
		device->pending.cost_ns -=
			MIN(MAX(device->last_ns - span->start_ns, 0), device->pending.cost_ns);
		device->turns++;
		pile_move(&device->serial, &device->pending);
	}
	coverage_add(&device->computing, span);
	device->kernels++;
}

static void take_transfer(struct device_evidence *device, const struct action *action)
{
	const struct gpuprof_record *span = action->span;

	device->transfers++;
	if (span->bytes < SMALL_TRANSFER_BYTES) {
		pile_add(&device->small, action,
			 MIN(action->overhead_ns + action->busy_ns, MOST_OVERHEAD_NS));
		return;
	}

	const struct gpuprof_attribute *memory =
		record_attribute(span, "host_memory", GPUPROF_ATTRIBUTE_TEXT);

	if (memory && strcmp(memory->as.text, "pageable") == 0)
		pile_add(&device->pageable, action, span->duration_ns);
	if (device->kernels)
		pile_add(&device->pending, action, action->busy_ns);
}

static inline void note_pause(struct device_evidence *device, int64_t pause_ns)
{
	for (size_t i = 0; i < PAUSES && pause_ns > device->pauses_ns[PAUSES - 1]; i++) {
		const int64_t other_ns = device->pauses_ns[i];

		device->pauses_ns[i] = MAX(pause_ns, other_ns);
		pause_ns = MIN(pause_ns, other_ns);
	}
}

static inline void keep_longest(struct example *longest, const struct gpuprof_record *span)
{
	if (span->duration_ns > longest->end_ns - longest->start_ns)
		*longest = (struct example){span->label, span->start_ns,
					    span->start_ns + span->duration_ns, span->stack};
}

static inline void take_command(struct evidence *evidence, struct device_evidence *device,
				struct process_evidence *process, const struct action *action)
{
	const struct gpuprof_record *span = action->span;
	const int64_t end_ns = span->start_ns + span->duration_ns;

	if (device->last_track) {
		device->stalled_ns += action->build_ns + action->skipped_ns;
		note_pause(device, action->idle_ns - action->build_ns - action->overhead_ns);
		device->overhead_ns += MIN(action->overhead_ns, 10 * MOST_OVERHEAD_NS);
		device->idle_ns += action->idle_ns - action->build_ns;
		/* The program offered the device two things at once. */
		device->overtakings += span->track != device->last_track && action->asked &&
				       action->asked_ns < device->last_ns;
	} else {
		device->first_ns = span->start_ns;
	}
	if (action->role == IS_KERNEL)
		take_kernel(evidence, device, action);
	else if (action->role == IS_H2D || action->role == IS_D2H)
		take_transfer(device, action);
	device->last_track = span->track;
	device->last_ns = MAX(device->last_ns, end_ns);
	coverage_add(&device->either, span);
	coverage_add(&process->busy, span);
	keep_longest(&device->longest, span);
}

static void take_throttle(struct device_evidence *device, const struct action *action)
{
	const struct example longest = device->throttled.example;

	pile_add(&device->throttled, action, 0);
	device->throttled.example = action->span->duration_ns >= longest.end_ns - longest.start_ns
					    ? example_of(action)
					    : longest;
	coverage_add(&device->throttling, action->span);
	coverage_add(&device->either, action->span);
}

static void settle_builds(struct process_evidence *process)
{
	if (process->launched_since)
		pile_move(&process->rebuilt, &process->unproven);
	process->launched_since = false;
}

static void take_build(struct process_evidence *process, const struct action *action)
{
	const struct gpuprof_attribute *program =
		record_attribute(action->span, "program", GPUPROF_ATTRIBUTE_UINT);
	bool added = false;

	settle_builds(process);
	if (action->span->status)
		return;
	if (!program) {
		pile_add(&process->unproven, action, action->span->duration_ns);
		return;
	}
	map_get(&process->programs, &program->as.uint, sizeof(program->as.uint), 0, &added);
	if (!added)
		pile_add(&process->rebuilt, action, action->span->duration_ns);
}

void evidence_add(struct evidence *evidence, const struct activity *activity)
{
	const struct gpuprof_track *track = NULL;
	struct process_evidence *process = NULL;
	struct device_evidence *device = NULL;

	evidence->activity = activity;
	each_action (action, activity) {
		if (!process || action->span->track != track) {
			track = action->span->track;
			process = vec_slot(&evidence->processes, track->process->id);
			device = track->device ? vec_slot(&evidence->devices, track->device->id)
					       : NULL;
		}
		if (!device) {
			take_build(process, action);
			continue;
		}
		device->device = track->device;
		if (action->role == IS_KERNEL)
			note_use(process, action->span->label);
		if (action->role == IS_THROTTLE)
			take_throttle(device, action);
		else if (!(action->span->flags & GPUPROF_UNTIMED))
			take_command(evidence, device, process, action);
		else if (action->span->flags & GPUPROF_ESTIMATE)
			device->skipped = true;
	}
}

void evidence_finish(struct evidence *evidence)
{
	vec_each (device, &evidence->devices) {
		end_streak(device);
		device->throttled.example.stack = device->longest.stack;
		for (size_t i = 0; i < PAUSES; i++)
			device->stalled_ns += device->pauses_ns[i];
	}
	vec_each (process, &evidence->processes)
		settle_builds(process);
}

void evidence_free(struct evidence *evidence)
{
	vec_each (process, &evidence->processes) {
		vec_free(&process->launched);
		map_free(&process->programs);
	}
	vec_free(&evidence->devices);
	vec_free(&evidence->kernels);
	vec_free(&evidence->processes);
}
