/* One look at one thread: what it is doing, where, and for how much time the look stands. */
#include "../python/autograd.h"
#include "guest/clock.h"
#include "threads.h"

/* Bounds what a crash of gpuprof loses, and how far a record reaches past a cut. */
#define LONGEST_SAMPLE_NS (100 * NS_PER_MS)
#define PERF_PERIOD_NS NS_PER_MS
#define SLOW_PERF_PERIOD_NS (5 * NS_PER_MS)
/* With this many periods between two samples, the thread was in the kernel, out of their sight. */
#define UNSEEN_PERIODS 10
/* A thread gets its name only after it has started, so this many looks read it. */
#define NAMING_LOOKS 16

/*
 * The kernel sets perf's timer at each switch of a thread, which takes microseconds in a virtual
 * machine. So a thread that is switched more often than this has it on at only some looks.
 */
#define SWITCH_PERIOD_NS (NS_PER_MS / 2)
#define MOST_DEBT_NS (4 * NS_PER_MS)
#define ONE_LOOK_IN 16
/* Of perf's samples, in a budget's gap or a long stall. */
#define SLOWING 8

void look_flush(const struct watch *watch, struct thread *thread)
{
	const struct sample *sample = &thread->pending;

	if (!sample->weight_ns)
		return;
	if (!thread->track)
		thread->track = watch->recorder->thread_track(thread->tid);
	watch->recorder->write(&(struct gpuprof_entry){
		.size = sizeof(struct gpuprof_entry),
		.kind = GPUPROF_SAMPLE,
		.label = watch->labels[sample->state],
		.track = thread->track,
		.start_ns = sample->first_ns,
		.duration_ns = sample->last_ns - sample->first_ns,
		/* Whole microseconds take fewer bytes. */
		.value = (double)(sample->weight_ns - sample->weight_ns % NS_PER_US),
		.stack = sample->stack});
	thread->pending.weight_ns = 0;
}

/* Where a thread that gives the GPU no work waits explains nothing. */
static bool is_of_interest(const struct thread *thread, enum state state)
{
	return thread->launches || thread->tid == thread->process->entry.pid || state < FIRST_WAIT;
}

static void note(struct watch *watch, struct thread *thread, struct sample sample)
{
	struct sample *pending = &thread->pending;

	if (sample.state != pending->state || sample.stack != pending->stack ||
	    sample.first_ns - pending->first_ns > LONGEST_SAMPLE_NS)
		look_flush(watch, thread);
	if (sample.weight_ns <= 0 || !is_of_interest(thread, sample.state))
		return;
	if (!watch->labels[sample.state])
		watch->labels[sample.state] =
			watch->recorder->label(BACKEND, "sample", state_name(sample.state));
	if (pending->weight_ns) {
		pending->last_ns = MAX(pending->last_ns, sample.first_ns);
		pending->weight_ns += sample.weight_ns;
	} else {
		*pending = sample;
		pending->last_ns = sample.first_ns;
	}
}

/*
 * Frames that return while they are read break the list off. So a stack whose outermost frame is
 * new is believed only if the next look finds that too.
 */
static bool trail_is_whole(struct thread *thread)
{
	const struct python_trail *trail = &thread->trail;
	const uint64_t root = trail->count ? trail->frames[trail->count - 1].code : 0;
	const bool rooted = root == thread->root || root == thread->last_root || !thread->root;

	thread->last_root = root;
	for (size_t i = 0; i < trail->count; i++) {
		if (!trail->locations[i])
			return false;
	}
	thread->root = rooted ? root : thread->root;
	return rooted;
}

/* A forked worker still has the frames of the line that started it, which is not its work. */
static size_t inherited_frames(const struct thread *thread)
{
	const struct roster_entry *forked = &thread->process->entry;
	const struct python_trail *trail = &thread->trail;

	if (thread->process->launches || thread->tid != forked->tid || !forked->frames ||
	    trail->count < forked->frames ||
	    trail->frames[trail->count - forked->frames].code != forked->innermost)
		return 0;
	return forked->frames - 1;
}

/* 0 if it runs no Python. Frames that changed while they were read leave the stack as it was. */
static uint32_t python_stack(const struct python_reader *reader, struct thread *thread)
{
	struct python_trail *trail = &thread->trail;

	/* A thread state that was freed may be another thread's by now. */
	if (!thread->python_thread ||
	    python_pthread(reader, thread->python_thread) != thread->pthread)
		return 0;
	thread->trail_is_new |= python_follow(reader, thread->python_thread, trail);
	if (trail_is_whole(thread) && thread->trail_is_new) {
		thread->python_stack = reader->recorder->stack(
			trail->locations, trail->count - inherited_frames(thread));
		thread->trail_is_new = false;
	}
	return thread->python_stack;
}

/* A thread of autograd works for its principal, and between passes it waits for that one. */
static uint32_t principal_stack(const struct python_reader *reader, struct thread *thread,
				enum state *state)
{
	struct process *process = thread->process;
	const uint64_t awaiting = *state < FIRST_WAIT ? autograd_principal(reader) : 0;

	vec_each (other, &process->threads) {
		if (awaiting && (*other)->python_thread == awaiting)
			process->principal = *other;
	}
	if (!process->principal)
		return 0;
	if (*state == WAITING_FOR_LOCK)
		*state = process->principal->state;
	return python_stack(reader, process->principal);
}

static void start_perf(struct watch *watch, struct thread *thread)
{
	const int64_t period_ns = thread->launches ? PERF_PERIOD_NS : SLOW_PERF_PERIOD_NS;

	if (thread->perf.period_ns == period_ns)
		return;
	perf_close(&thread->perf);

	const int error = perf_open(&thread->perf, thread->tid, period_ns);

	if (error && error != -ESRCH && thread->launches)
		watch->recorder->warn("running threads cannot be sampled (perf_event_open: %s): "
				      "the idle time that "
				      "they cause goes to the calls around each gap. `gpuprof "
				      "doctor` has the remedy",
				      strerror(-error));
}

/* Shares the running time that is owed among the samples that the kernel has taken. */
static void take_perf_samples(struct watch *watch, struct thread *thread, enum state state)
{
	struct process *process = thread->process;
	struct perf_sample taken;

	for (size_t left = perf_count(&thread->perf); left; left--) {
		struct sample sample = {state, .weight_ns = thread->owed_ns / (int64_t)left};

		thread->owed_ns -= sample.weight_ns;
		if (!perf_next(&thread->perf, &taken) || !sample.weight_ns)
			continue;
		sample.first_ns = taken.time_ns;
		if (taken.running_ns >
		    UNSEEN_PERIODS * thread->perf.period_ns * thread->perf.slowing) {
			sample.first_ns -= taken.running_ns / 2;
			note(watch, thread, sample);
			continue;
		}
		sample.stack = unwind_running(&process->space, watch->recorder, &watch->memory,
					      &taken.snapshot);
		note(watch, thread, sample);
	}
}

static void throttle_perf(struct thread *thread, int64_t elapsed_ns, bool long_stall)
{
	const int64_t switches = (int64_t)states_switches(&thread->files);
	const bool in_gap = thread->process->in_gap;
	const bool was_throttled = thread->debt_ns > MOST_DEBT_NS;
	const int64_t debt_ns = thread->debt_ns + switches * SWITCH_PERIOD_NS - elapsed_ns;

	thread->debt_ns = switches ? MIN(MAX(debt_ns, 0), 2 * MOST_DEBT_NS) : 0;

	const bool throttled = thread->debt_ns > MOST_DEBT_NS;

	/* The samples to come say nothing of how it ran before. */
	if (was_throttled && !throttled)
		thread->owed_ns = 0;
	perf_slow_down(&thread->perf, in_gap || long_stall ? SLOWING : 1);
	perf_turn(&thread->perf, !(throttled || in_gap) || random() % ONE_LOOK_IN == 0);
}

static void look_at_native(struct watch *watch, struct thread *thread, const struct glimpse *seen,
			   struct sample sample)
{
	if (!seen->blocked)
		start_perf(watch, thread);
	if (thread->perf.ring)
		throttle_perf(thread, sample.weight_ns, watch->long_stall);
	if (!seen->blocked && thread->perf.ring) {
		thread->owed_ns += sample.weight_ns;
		take_perf_samples(watch, thread, sample.state);
		return;
	}
	take_perf_samples(watch, thread, COMPUTING);
	if (seen->blocked && is_of_interest(thread, sample.state))
		sample.stack = unwind_blocked(&thread->process->space, watch->recorder,
					      &watch->memory, seen->pc, seen->sp, &thread->memo);
	note(watch, thread, sample);
}

void look_afresh(struct watch *watch, struct thread *thread)
{
	/* The samples in the ring may be from after a gap, and must not stand for it. */
	if (thread->process->in_gap)
		thread->owed_ns = 0;
	if (thread->perf.ring) {
		memory_turn_to(&watch->memory, thread->process->entry.pid);
		take_perf_samples(watch, thread, COMPUTING);
		states_switches(&thread->files);
		perf_slow_down(&thread->perf, 1);
	}
	look_flush(watch, thread);
	thread->owed_ns = 0;
	thread->seen_ns = clock_ns();
}

static bool is_ignored(struct thread *thread)
{
	if (!thread->ignored && thread->names_read < NAMING_LOOKS) {
		thread->names_read++;
		thread->ignored = states_is_gpuprofs(thread->files.pid, thread->tid);
	}
	return thread->ignored && !thread->launches;
}

void look_at(struct watch *watch, struct thread *thread)
{
	const struct python *python = &thread->process->entry.python;
	const struct python_reader reader = threads_reader(watch, thread->process);
	const int64_t now_ns = clock_ns();
	struct sample sample = {.first_ns = now_ns, .weight_ns = now_ns - thread->seen_ns};
	struct glimpse seen;

	thread->ended = !states_read(&thread->files, now_ns, &seen);
	thread->seen_ns = now_ns;
	if (thread->ended || is_ignored(thread))
		return;
	sample.state = seen.state;
	/* The GIL is a member of the runtime, or of the main interpreter inside it. */
	if (seen.state == WAITING_FOR_LOCK && seen.lock - python->runtime < python->runtime_size)
		sample.state = WAITING_FOR_GIL;
	if (!is_of_interest(thread, sample.state) && !thread->perf.ring) {
		look_flush(watch, thread);
		return;
	}
	sample.stack = thread->autograd ? principal_stack(&reader, thread, &sample.state)
					: python_stack(&reader, thread);
	if (sample.stack && !seen.blocked && python_is_collecting(&reader))
		sample.state = COLLECTING;
	thread->state = sample.state;
	if (!sample.stack && (!python->runtime || thread->native) && watch->mode.native)
		look_at_native(watch, thread, &seen, sample);
	else
		note(watch, thread, sample);
}
