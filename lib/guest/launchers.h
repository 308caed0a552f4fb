/* The rank that a job's launcher gives a process in its environment. */
#ifndef GUEST_LAUNCHERS_H
#define GUEST_LAUNCHERS_H

#include <stdbool.h>
#include <stdint.h>

/* One launcher may start another, whose processes inherit its variables. The inner come first. */
enum launcher {
	LAUNCHER_TORCHRUN = 1,
	LAUNCHER_OPEN_MPI,
	LAUNCHER_PMIX,
	LAUNCHER_PMI,
	LAUNCHER_PALS,
	LAUNCHER_SLURM,
	LAUNCHER_SCRIPT, /* RANK and WORLD_SIZE alone */
	LAUNCHER_NONE,
};

struct placement {
	uint32_t launcher; /* enum launcher */
	int32_t rank; /* -1 outside a job */
	int32_t size; /* 0 if the launcher does not say */
	bool alone_on_host;
};

struct placement launcher_placement(void);
/* The variable's value, or -1 if that is not a number from 0. */
int32_t launcher_number(const char *variable);

/* The name in a capture. An unknown one gives LAUNCHER_NONE. */
const char *launcher_name(uint32_t launcher);
uint32_t launcher_named(const char *name);

#endif
