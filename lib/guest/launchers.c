/* Reads the rank and the job's size from the variables of torchrun, MPI and Slurm. */
#include "guest/launchers.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct variables {
	const char *name, *rank, *size, *size_on_host;
	const char *proof; /* another that it sets, where the name of its rank says too little */
} launchers[LAUNCHER_NONE] = {
	[LAUNCHER_TORCHRUN] = {"torchrun", "RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "LOCAL_RANK"},
	[LAUNCHER_OPEN_MPI] = {"open-mpi", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
			       "OMPI_COMM_WORLD_LOCAL_SIZE"},
	[LAUNCHER_PMIX] = {"pmix", "PMIX_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"},
	[LAUNCHER_PMI] = {"pmi", "PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"},
	[LAUNCHER_PALS] = {"pals", "PALS_RANKID", NULL, "PALS_LOCAL_SIZE"},
	[LAUNCHER_SLURM] = {"slurm", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
	[LAUNCHER_SCRIPT] = {"script", "RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "WORLD_SIZE"},
};

int32_t launcher_number(const char *variable)
{
	const char *text = variable ? getenv(variable) : NULL;
	char *end = NULL;
	const long number = text && *text ? strtol(text, &end, 10) : -1;

	return number >= 0 && number <= INT32_MAX && !*end ? (int32_t)number : -1;
}

/*
 * A batch script and the shell of `srun --pty` are task 0 too, and know the job's size. The tasks
 * that such a shell starts inherit SLURM_PTY_PORT, but get pipes in place of its terminal.
 */
static bool is_slurm_shell(void)
{
	if (launcher_number("SLURM_PROCID") != 0)
		return false;
	if (getenv("SLURM_PTY_PORT") &&
	    (isatty(STDIN_FILENO) || isatty(STDOUT_FILENO) || isatty(STDERR_FILENO)))
		return true;
	return launcher_number("SLURM_JOB_ID") >= 0 && launcher_number("SLURM_STEP_ID") < 0 &&
	       (launcher_number("SLURM_STEP_NUM_TASKS") < 0 || getenv("SLURM_STEP_ID"));
}

/* srun's MPI plugins set the variables of PMI or PMIx, though not all of them. */
static bool is_from_srun(const struct placement *place)
{
	return place->launcher >= LAUNCHER_PMIX && place->launcher <= LAUNCHER_SLURM &&
	       !getenv("MPI_LOCALNRANKS") && place->rank == launcher_number("SLURM_PROCID");
}

static void ask_slurm(struct placement *place)
{
	if (place->size < 0)
		place->size = launcher_number("SLURM_STEP_NUM_TASKS");
	if (place->size < 0)
		place->size = launcher_number("SLURM_NTASKS");
	place->alone_on_host =
		place->size > 0 && place->size == launcher_number("SLURM_STEP_NUM_NODES");
}

struct placement launcher_placement(void)
{
	for (uint32_t i = LAUNCHER_TORCHRUN; i < LAUNCHER_NONE; i++) {
		const struct variables *names = &launchers[i];
		struct placement place = {i, launcher_number(names->rank),
					  launcher_number(names->size),
					  launcher_number(names->size_on_host) == 1};

		if (place.rank < 0 || (names->proof && launcher_number(names->proof) < 0))
			continue;
		if (is_from_srun(&place)) {
			if (is_slurm_shell())
				continue;
			ask_slurm(&place);
		}
		place.size = place.size > place.rank ? place.size : 0;
		return place;
	}
	return (struct placement){LAUNCHER_NONE, .rank = -1};
}

const char *launcher_name(uint32_t launcher)
{
	return launcher && launcher < LAUNCHER_NONE ? launchers[launcher].name : "none";
}

uint32_t launcher_named(const char *name)
{
	uint32_t launcher = LAUNCHER_TORCHRUN;

	while (launcher < LAUNCHER_NONE && strcmp(launchers[launcher].name, name) != 0)
		launcher++;
	return launcher;
}
