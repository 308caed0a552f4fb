/* Reads the rank and the job's size from MPI's and Slurm's variables. */
#include "run/job.h"

#include "host/memory.h"

#include <ctype.h>
#include <stdio.h>

/* mpirun inside a Slurm allocation inherits its daemon's variables, so Slurm's come last. */
static const struct launcher {
	const char *rank, *size, *size_on_host;
} launchers[] = {
	{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
	{"PMIX_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"},
	{"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"},
	{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", NULL},
};

/* -1 if it is not a number from 0. */
static int32_t number_in(const char *variable)
{
	const char *text = variable ? getenv(variable) : NULL;
	char *end = NULL;
	const long number = text && *text ? strtol(text, &end, 10) : -1;

	return number >= 0 && number <= INT32_MAX && !*end ? (int32_t)number : -1;
}

/* A batch script is task 0 too, and knows the job's size, but is in no step that srun began. */
static void ask_slurm(struct job *job)
{
	const int32_t id = number_in("SLURM_JOB_ID"), step = number_in("SLURM_STEP_ID");
	const int32_t in_step = number_in("SLURM_STEP_NUM_TASKS");

	if (id >= 0 && step < 0 && in_step < 0 && !job->rank)
		return;
	if (job->size < 0)
		job->size = in_step < 0 ? number_in("SLURM_NTASKS") : in_step;
	job->alone_on_host = job->size == number_in("SLURM_STEP_NUM_NODES");
	if (id >= 0 && step >= 0)
		snprintf(job->id, sizeof(job->id), "%d-%d", id, step);
}

static void take_namespace(struct job *job)
{
	const char *name = getenv("PMIX_NAMESPACE");
	const size_t length = name ? strlen(name) : 0;

	/* Its end is what tells jobs apart. */
	if (name)
		snprintf(job->id, sizeof(job->id), "%s",
			 name + length - MIN(length, sizeof(job->id) - 1));
	for (char *at = job->id; *at; at++)
		*at = isalnum((unsigned char)*at) ? *at : '-';
}

struct job job_find(void)
{
	struct job job = {.rank = -1};

	for (size_t i = 0; i < LENGTH(launchers) && job.rank < 0; i++) {
		job.rank = number_in(launchers[i].rank);
		job.size = number_in(launchers[i].size);
		job.alone_on_host = number_in(launchers[i].size_on_host) == 1;
	}
	if (job.rank < 0)
		return (struct job){.rank = -1};
	take_namespace(&job);
	job.folder = getenv(getenv("OMPI_COMM_WORLD_SIZE") ? "OMPI_MCA_initial_wdir"
							   : "SLURM_SUBMIT_DIR");
	/* srun's MPI plugins set the others' variables, though not all of them. */
	if (!getenv("OMPI_COMM_WORLD_SIZE") && !getenv("MPI_LOCALNRANKS") &&
	    job.rank == number_in("SLURM_PROCID"))
		ask_slurm(&job);
	job.size = job.size > job.rank ? job.size : 0;
	return job;
}
