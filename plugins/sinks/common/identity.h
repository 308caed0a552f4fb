/*
 * Trace viewers know a process by its pid and a row by its tid. Real ones repeat across hosts and
 * across exec, and most lanes are no thread, so those get numbers that Linux never gives out.
 */
#ifndef SINKS_COMMON_IDENTITY_H
#define SINKS_COMMON_IDENTITY_H

#include "lanes.h"

#define FIRST_MADE_UP_ID 5000000U
/* The process that carries gpuprof's own warnings. */
#define WARNINGS_PID (FIRST_MADE_UP_ID - 1)

struct identities {
	struct map taken;
	VEC(uint32_t) pids; /* by process id; 0 until it is asked for */
};

/* `added` tells whether this is the first time that the process is asked for. */
uint32_t identity_pid(struct identities *identities, const struct gpuprof_process *process,
		      bool *added);
/* Ask once for each lane. */
uint32_t identity_tid(struct identities *identities, const struct lane *lane, uint32_t number);
/* With its real pid, if it has been given another. */
void add_identified_name(struct buffer *buffer, const struct gpuprof_process *process,
			 uint32_t pid);
void identities_free(struct identities *identities);

#endif
