/* Gives each process of a capture its rank. */
#include "capture/format/facts.h"
#include "capture/read/source.h"
#include "guest/launchers.h"

static uint32_t launcher_of(const byte_vec *facts)
{
	return launcher_named(facts_text(facts, "launcher", ""));
}

static int32_t number_of(const byte_vec *facts, const char *key, int32_t fallback)
{
	const int64_t number = facts_number(facts, key, fallback);

	return number >= 0 && number <= INT32_MAX ? (int32_t)number : fallback;
}

/*
 * The innermost launcher counts. Under `srun gpuprof run torchrun`, Slurm's number is only that of
 * the host, and the processes that have no other, such as torchrun itself, are of no rank.
 */
void source_rank_processes(struct source_capture *capture)
{
	const uint32_t outer = launcher_of(&capture->facts);
	uint32_t inner = outer;

	vec_each (process, &capture->processes.values)
		inner = MIN(inner, launcher_of(&((struct source_process *)*process)->facts));
	capture->rank = inner == outer ? number_of(&capture->facts, "rank", -1) : -1;
	capture->job_size = inner == outer ? number_of(&capture->facts, "ranks", 0) : 0;
	vec_each (item, &capture->processes.values) {
		struct source_process *process = *item;
		const bool own = launcher_of(&process->facts) == inner;

		process->public.rank =
			own ? number_of(&process->facts, "rank", capture->rank) : capture->rank;
		if (own)
			capture->job_size =
				MAX(capture->job_size, number_of(&process->facts, "ranks", 0));
	}
}
