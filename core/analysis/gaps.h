/*
 * The times that each process did not record, and the stretches that it traced under a budget. Most
 * come with the records, and each is known by the time of its start. All zeros is a run without
 * any.
 */
#ifndef ANALYSIS_GAPS_H
#define ANALYSIS_GAPS_H

#include "analysis/gap_counts.h"
#include "base/period.h"
#include "pipeline/pipeline.h"

struct trace_gap {
	struct period time;
	int64_t reach_ns; /* the latest end of this one and those before it */
	const char *cause;
	const char *backend; /* NULL for all */
	bool of_budget;
	struct amount commands; /* as its probe counts them */
};

struct traced_stretch {
	struct period time;
	double commands; /* as its probe counts them */
	struct amount weight; /* the commands of the gaps that it stands for */
	double before; /* the most of that which the gap just before it had */
	uint64_t actions; /* the commands that devices ran for it */
	bool is_part; /* of one, whose commands were shared out by time */
};

/* The stretches of one backend in one process. */
struct sampling {
	const char *backend;
	bool counted; /* the commands of its gaps have records */
	VEC(struct traced_stretch) stretches;
	struct amount unplaced; /* commands since the last stretch */
	struct gap_counts counts;
	bool inherits; /* the commands of earlier windows that had no stretch */
};

struct process_gaps {
	const struct gpuprof_process *process; /* NULL for the run itself */
	VEC(struct trace_gap) gaps; /* by start */
	VEC(struct sampling *) samplings;
};

struct gaps {
	const struct source *source;
	int64_t origin_ns; /* where the cut starts, on the run's clock */
	VEC(struct process_gaps *) processes; /* by id; NULL for one without any */
	struct process_gaps of_run; /* its pauses, which hold where no process says otherwise */
	bool any; /* of a process or of the run, so far */
	bool adds_up; /* as the cut's, unless this is a closer look at a part of it */
	bool has_stretches; /* known from the start */
	bool of_budget; /* some are */
};

/* Adds the pauses that have no record, and has the pipeline hand over the gaps of its next pass. */
void gaps_listen(struct gaps *gaps, struct pipeline *pipeline);
/* That is through this function. `context` is the struct gaps. */
void gaps_take(void *context, const struct gpuprof_record *record);
/* Adds it if it is new. `backend` must outlive the gaps. */
struct sampling *gaps_open_sampling(struct gaps *gaps, const struct gpuprof_process *process,
				    const char *backend);
void gaps_finish(struct gaps *gaps, struct pipeline *pipeline);
void gaps_free(struct gaps *gaps);

static inline struct process_gaps *gaps_of(const struct gaps *gaps,
					   const struct gpuprof_process *process)
{
	return process->id < gaps->processes.count ? gaps->processes.at[process->id] : NULL;
}

/* On the clock of the cut. */
struct period gaps_life(const struct gaps *gaps, const struct gpuprof_process *process);
/*
 * The set of the run's pauses, less the times at which a process recorded. With `unclaimed`, less
 * all that processes have an account of. The caller frees it.
 */
period_vec gaps_list_of_run(const struct gaps *gaps, bool unclaimed);

/* What the gaps take of a period. */
struct overlap {
	struct period bounds; /* from the first to the last */
	int64_t total_ns; /* 0 if there is none */
};

/* `process` may be NULL, and so may `backend`, for all. */
struct overlap gaps_overlap(const struct process_gaps *process, const char *backend,
			    struct period time, bool of_budget_too);
/* The same gaps, as a set. The caller frees it. */
period_vec gaps_list(const struct process_gaps *process, const char *backend, bool of_budget_too);
/* Is the moment in a gap that the backend's budget made? */
bool gaps_hold(const struct process_gaps *process, const char *backend, int64_t time_ns);
/* These give NULL if there is none. */
struct sampling *gaps_sampling(const struct process_gaps *process, const char *backend);
struct traced_stretch *sampling_stretch_at(const struct sampling *sampling, int64_t time_ns);
/* The latest that has begun by then. */
struct traced_stretch *sampling_stretch_by(const struct sampling *sampling, int64_t time_ns);

#endif
