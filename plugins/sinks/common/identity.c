/* Gives each process and lane a number that no other has. */
#include "identity.h"

#include <inttypes.h>

/* A pid is claimed with the tid 0. */
static bool claim(struct identities *identities, int32_t pid, int32_t tid)
{
	const int32_t key[] = {pid, tid};
	bool added = false;

	map_number(&identities->taken, key, sizeof(key), &added);
	return added && pid > 0 && (uint32_t)pid < WARNINGS_PID && (uint32_t)tid < WARNINGS_PID;
}

uint32_t identity_pid(struct identities *identities, const struct gpuprof_process *process,
		      bool *added)
{
	uint32_t *pid = vec_slot(&identities->pids, process->id);

	*added = !*pid;
	if (*added)
		*pid = claim(identities, process->pid, 0) ? (uint32_t)process->pid
							  : FIRST_MADE_UP_ID + process->id;
	return *pid;
}

uint32_t identity_tid(struct identities *identities, const struct lane *lane, uint32_t number)
{
	const struct gpuprof_track *track = lane->track;

	if (track->tid && lane->family == FAMILY_SPANS && !lane->depth &&
	    identities->pids.at[track->process->id] < FIRST_MADE_UP_ID &&
	    claim(identities, track->process->pid, track->tid))
		return (uint32_t)track->tid;
	return 2 * FIRST_MADE_UP_ID + number;
}

void add_identified_name(struct buffer *buffer, const struct gpuprof_process *process, uint32_t pid)
{
	add_process_name(buffer, process);
	if (pid != (uint32_t)process->pid)
		buffer_format(buffer, " (pid %" PRId32 ")", process->pid);
}

void identities_free(struct identities *identities)
{
	map_free(&identities->taken);
	free(identities->pids.at);
}
