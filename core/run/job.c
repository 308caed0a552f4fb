/* Finds the job that gpuprof is a rank of, and a name for it. */
#include "run/job.h"

#include "guest/launchers.h"
#include "host/memory.h"

#include <ctype.h>
#include <stdio.h>

/* torchrun's own run id is the same for every run, unless the user takes care. */
static void name_job(struct job *job)
{
	const int32_t id = launcher_number("SLURM_JOB_ID"), step = launcher_number("SLURM_STEP_ID");
	const char *name = getenv(getenv("PMIX_NAMESPACE") ? "PMIX_NAMESPACE" : "PALS_APID");
	const size_t length = name ? strlen(name) : 0;

	/* One step or namespace may start torchrun many times, and torchrun restarts its workers.
	 */
	if (job->launcher == LAUNCHER_TORCHRUN || job->launcher == LAUNCHER_SCRIPT)
		return;
	if (id >= 0 && step >= 0 && job->rank == launcher_number("SLURM_PROCID") &&
	    job->launcher != LAUNCHER_OPEN_MPI && !getenv("MPI_LOCALNRANKS"))
		snprintf(job->id, sizeof(job->id), "%d-%d", id, step);
	else if (name) /* Its end is what tells jobs apart. */
		snprintf(job->id, sizeof(job->id), "%s",
			 name + length - MIN(length, sizeof(job->id) - 1));
	for (char *at = job->id; *at; at++)
		*at = isalnum((unsigned char)*at) ? *at : '-';
}

struct job job_find(void)
{
	const struct placement place = launcher_placement();
	struct job job = {place.rank, place.size, place.launcher, place.alone_on_host};

	if (job.rank < 0)
		return job;
	name_job(&job);
	job.folder = getenv(job.launcher == LAUNCHER_OPEN_MPI ? "OMPI_MCA_initial_wdir"
							      : "SLURM_SUBMIT_DIR");
	return job;
}
