/* Follows the processes' gaps and stalls, and sleeps on the roster until a stack is taken. */
#include "doze.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A stall's period is a fraction of its length so far, which bounds the error of its lines. */
#define STALL_NS (20 * NS_PER_MS)
#define LONG_STALL_NS (100 * NS_PER_MS)
#define STALL_FRACTION 10

static void start_afresh(struct watch *watch, struct process *process)
{
	vec_each (thread, &process->threads) {
		look_afresh(watch, *thread);
		(*thread)->due_ns = 0;
	}
}

static void set_in_gap(struct watch *watch, struct process *process, bool in_gap)
{
	if (process->in_gap && !in_gap)
		start_afresh(watch, process);
	process->in_gap = in_gap;
}

/* Returns whether all processes are in a gap. Those that launch nothing may work for any other. */
static bool follow_gaps(struct watch *watch, const struct roster *roster)
{
	const uint64_t changes = UINT64_C(1) + roster->gap_changes;
	size_t launching = 0, in_gaps = 0;

	vec_each (item, &watch->processes) {
		struct process *process = *item;

		if (!process->launches)
			continue;
		if (process->known_changes != changes) {
			process->known_changes = changes;
			memory_turn_to(&watch->memory, process->entry.pid);
			set_in_gap(watch, process,
				   memory_number(&watch->memory, process->entry.gaps_address,
						 sizeof(int32_t)) != 0);
		}
		launching++;
		in_gaps += process->in_gap;
	}

	const bool all = launching && in_gaps == launching;

	vec_each (process, &watch->processes) {
		if (!(*process)->launches)
			set_in_gap(watch, *process, all);
	}
	return all;
}

int64_t doze_period(struct watch *watch, struct roster *roster, int64_t now_ns)
{
	static int64_t taken_ns;

	if (!watch->recorder->budget())
		return 0;
	/* Before the gaps are read, so that the end of one is either seen now or ends the doze. */
	if (atomic_exchange(&roster->news, STACK_NONE) == STACK_TAKEN)
		taken_ns = now_ns;

	const int64_t stall_ns = now_ns - taken_ns;

	watch->long_stall = stall_ns > LONG_STALL_NS;
	if (follow_gaps(watch, roster))
		return GAP_PERIOD_NS;
	return stall_ns > STALL_NS ? MIN(stall_ns, LONG_STALL_NS) / STALL_FRACTION : 0;
}

bool doze(struct watch *watch, struct roster *roster, int64_t ns)
{
	const struct timespec timeout = clock_timespec(ns);
	uint32_t none = STACK_NONE;

	if (atomic_compare_exchange_strong(&roster->news, &none, STACK_AWAITED))
		syscall(SYS_futex, &roster->news, FUTEX_WAIT, STACK_AWAITED, &timeout, NULL, 0);
	if (roster->news != STACK_TAKEN)
		return false;
	vec_each (process, &watch->processes) {
		if (!(*process)->in_gap)
			start_afresh(watch, *process);
	}
	follow_gaps(watch, roster);
	return true;
}
