/* Chooses processes by rank or pid, and the samples that belong to them. */
#include "pipeline/members.h"

#include "base/log.h"

static bool is_chosen(const struct member_cut *cut, const struct gpuprof_process *process)
{
	return (!cut->pid || process->pid == cut->pid) &&
	       (!cut->by_rank ||
		(process->rank >= cut->first_rank && process->rank <= cut->last_rank));
}

static void add_thread(struct members *members, const struct gpuprof_process *process, int32_t tid)
{
	const uintptr_t key[] = {(uintptr_t)source_process_of(process)->capture, (uintptr_t)tid};

	map_get(&members->threads, key, sizeof(key), 0, NULL);
}

static int refuse(const struct source *source, const struct member_cut *cut)
{
	int32_t lowest = INT32_MAX, highest = -1;

	if (cut->pid)
		return log_error(
			"the run has no process %d%s; `--table processes -f csv` lists them",
			cut->pid, cut->by_rank ? " among those ranks" : "");
	vec_each (process, &source->processes) {
		const int32_t rank = (*process)->public.rank;

		lowest = rank >= 0 ? MIN(lowest, rank) : lowest;
		highest = MAX(highest, rank);
	}
	if (highest < 0)
		return log_error("the run has no ranks; --process PID chooses one process");
	return log_error("no process has that rank; the run's lowest is %d, and its highest %d",
			 lowest, highest);
}

int members_choose(struct members *members, struct source *source, const struct member_cut *cut)
{
	struct map captures = {0};
	size_t kept = 0;

	members->cut = *cut;
	if (!members_are_cut(cut))
		return 0;
	vec_each (item, &source->processes) {
		struct source_process *process = *item;

		process->left_out = !is_chosen(cut, &process->public);
		if (process->left_out)
			continue;
		add_thread(members, &process->public, process->public.pid);
		map_get(&captures, &process->capture, sizeof(void *), 0, NULL);
	}
	vec_each (block, &source->blocks) {
		if (!block->process->left_out ||
		    (block->process->is_sampler &&
		     map_find(&captures, &block->capture, sizeof(void *))))
			source->blocks.at[kept++] = *block;
	}
	source->blocks.count = kept;
	map_free(&captures);
	return members->threads.values.count ? 0 : refuse(source, cut);
}

/* A sample names only its thread, whose process is known once it has made a call. */
bool members_keep(struct members *members, const struct gpuprof_record *record)
{
	const struct gpuprof_track *track = record->track;
	const struct source_process *process = source_process_of(track->process);
	const uintptr_t key[] = {(uintptr_t)process->capture, (uintptr_t)track->tid};

	if (process->left_out)
		return record->kind != GPUPROF_SAMPLE ||
		       map_find(&members->threads, key, sizeof(key));
	if (track->tid && !*vec_slot(&members->known_tracks, track->id)) {
		members->known_tracks.at[track->id] = true;
		add_thread(members, track->process, track->tid);
	}
	return true;
}

void members_free(struct members *members)
{
	map_free(&members->threads);
	vec_free(&members->known_tracks);
}
