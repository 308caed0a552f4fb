/* The processes and threads that the sampler watches. */
#ifndef STACKS_SAMPLER_THREADS_H
#define STACKS_SAMPLER_THREADS_H

#include "../mode.h"
#include "../python/frames.h"
#include "../roster.h"
#include "perf.h"
#include "states.h"
#include "unwind.h"

/* Looks that saw the same thing, and are to be one record. */
struct sample {
	enum state state;
	uint32_t stack;
	int64_t first_ns, last_ns;
	int64_t weight_ns; /* 0 if there are none */
};

struct thread {
	struct process *process;
	pid_t tid;
	uint64_t pthread; /* 0 if it is not known */
	bool launches, autograd, ended;
	bool native; /* its first call came from no Python code */
	bool ignored; /* it is gpuprof's own */
	uint32_t names_read;
	uint32_t track;
	struct state_files files;

	int64_t seen_ns, due_ns;
	int64_t owed_ns; /* running time that no sample stands for yet */
	enum state state; /* at the latest look */
	struct sample pending;

	uint64_t python_thread; /* its thread state, or 0 */
	struct python_trail trail;
	uint32_t python_stack;
	bool trail_is_new; /* python_stack is of an earlier one */
	uint64_t root, last_root; /* the outermost code of python_stack, and of the latest look */

	struct perf perf;
	int64_t debt_ns; /* grows while it is switched more often than perf may cost */
	struct unwind_memo memo;
};

struct process {
	struct roster_entry entry; /* of its first thread */
	VEC(struct thread *) threads;
	struct thread *principal; /* the one that autograd's threads last worked for */
	struct address_space space;
	int64_t searched_ns;
	bool launches;
	bool in_gap; /* it launches and is in a budget's gap, or all that launch are */
	uint64_t known_changes; /* one more than the roster's gap_changes when in_gap was read */
};

struct watch {
	const struct gpuprof_recorder *recorder;
	struct mode mode;
	bool long_stall; /* under a budget, so the kernel is to take few samples */
	VEC(struct process *) processes;
	uint32_t labels[STATES];
	struct memory memory;
	struct cache locations;
	struct python_line line;
};

/* threads.c */
void threads_join(struct watch *watch, const struct roster_entry *entry);
/* Finds new threads, and lets go of the threads and processes that have ended. */
void threads_update(struct watch *watch, int64_t now_ns);
/* For a pause: stops the kernel's sampling, and lets no later sample stand for the time so far. */
void threads_look_away(struct watch *watch);
void threads_leave(struct watch *watch);
/* It reads the process as it is now. */
struct python_reader threads_reader(struct watch *watch, const struct process *process);

/* look.c */
void look_at(struct watch *watch, struct thread *thread);
/* For a pause, or the end of a doze: lets no later sample stand for the time so far. */
void look_afresh(struct watch *watch, struct thread *thread);
/* Writes the pending sample. */
void look_flush(const struct watch *watch, struct thread *thread);

#endif
