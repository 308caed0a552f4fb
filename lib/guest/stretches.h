/*
 * Decides when a probe traces under --budget: everything while there is credit for it, and
 * otherwise a stretch of several steps now and then, at random. It writes the records of those
 * stretches and of the gaps between them. docs/budget.md gives the rules. Any thread may call any
 * function.
 */
#ifndef GUEST_STRETCHES_H
#define GUEST_STRETCHES_H

#include "guest/work_clock.h"

#include <gpuprof/recorder.h>
#include <pthread.h>
#include <stdatomic.h>

enum stretch_state {
	STRETCH_ALL, /* there is credit for everything */
	STRETCH_SAMPLE, /* it stands for a gap */
	STRETCH_GAP,
	STRETCH_DUE, /* a gap that the probe may end */
};

#define STRETCH_KEYS 1024
#define STRETCH_OCTAVES 20

/* All zeros is one without a budget, which traces everything. */
struct stretches {
	const struct gpuprof_recorder *recorder;
	double share; /* of the program's time */
	bool counted; /* the probe records the commands of a gap too, untimed */
	int32_t pid;
	uint32_t gap_label, stretch_label;
	_Atomic uint32_t state;
	_Atomic int64_t since_ns; /* of the state */
	_Atomic uint64_t commands, reviewed_commands;
	_Atomic int64_t cost_ns, reviewed_at_ns; /* the second is on the coarse clock */
	/* How many commands pass until one comes again, which tells the length of a step. */
	_Atomic uint32_t last_seen[STRETCH_KEYS], distances[STRETCH_OCTAVES];

	pthread_mutex_t lock; /* for the rest */
	double credit_ns, due_at_credit_ns;
	struct work_clock clock;
	int64_t charged_ns, switching_ns;
	int64_t cost_before_ns; /* of the current state */
	uint64_t commands_before;
	int64_t written_ns, resumed_ns; /* of the latest gap, and the latest that has ended */
	uint64_t written_commands, gap_commands;
};

void stretches_start(struct stretches *stretches, const struct gpuprof_recorder *recorder,
		     const char *backend, double share, bool counted);

static inline bool stretches_trace(const struct stretches *stretches)
{
	return atomic_load_explicit(&stretches->state, memory_order_relaxed) < STRETCH_GAP;
}

/* For each command, traced or not. Like commands have equal keys. */
void stretches_count(struct stretches *stretches, uint64_t key, int64_t cost_ns);
/* Once the call of a command has begun or ended. It may start a gap, or make one due. */
void stretches_review(struct stretches *stretches);
/* Starts the next stretch, if it is due. Returns whether it did. */
bool stretches_resume(struct stretches *stretches);
/*
 * With `counted`, only this ends STRETCH_ALL. Returns whether a command that was called for then is
 * in a gap. One that is not must be timed, or the analysis would distrust the stretches.
 */
bool stretches_run_out(struct stretches *stretches, int64_t called_ns);
/* The time that it took to switch the runtime's tracing off or on. */
void stretches_charge(struct stretches *stretches, int64_t ns);
/* Writes a gap up to now. If the probe is `blind` to commands, processor time earns credit. */
void stretches_pass_time(struct stretches *stretches, bool blind);

/* At the process's end: writes what is left of a gap. Returns false where it would have to wait. */
bool stretches_finish(struct stretches *stretches);

/* How many commands there were, at best guess. */
struct command_count {
	double usual, least, most;
	double guessed; /* for the whole of a gap: what its pieces have said */
};

/* For the commands that the probe is blind to: pieces as the time passes, and then the whole. */
void stretches_guess_unseen(const struct stretches *stretches, struct command_count count,
			    int64_t start_ns, int64_t end_ns);
void stretches_add_unseen(const struct stretches *stretches, struct command_count count,
			  int64_t start_ns, int64_t end_ns);
/* How many of the latest gap's commands were counted. */
uint64_t stretches_gap_commands(struct stretches *stretches);

#endif
