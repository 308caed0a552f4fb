/* The times that were not recorded. */
#include "analysis/tables/tables.h"

static const struct gpuprof_column columns[] = {
	{"pid", GPUPROF_TYPE_INTEGER},	  {"start_ns", GPUPROF_TYPE_NS},
	{"duration_ns", GPUPROF_TYPE_NS}, {"cause", GPUPROF_TYPE_TEXT},
	{"backend", GPUPROF_TYPE_TEXT},	  {"host", GPUPROF_TYPE_TEXT},
};

static int rows_of(const struct process_gaps *gaps, gpuprof_row_fn each, void *context)
{
	int status = 0;

	for (size_t i = 0; gaps && i < gaps->gaps.count && !status; i++) {
		const struct trace_gap *gap = &gaps->gaps.at[i];
		const struct gpuprof_process *process = gaps->process;
		const struct gpuprof_cell cells[LENGTH(columns)] = {
			cell_if(process, process ? (uint64_t)process->pid : 0),
			cell_number((uint64_t)gap->time.start_ns),
			cell_number((uint64_t)(gap->time.end_ns - gap->time.start_ns)),
			cell_text(gap->cause),
			cell_text(gap->backend),
			cell_text(process ? process->host : NULL),
		};

		status = each(context, cells);
	}
	return status;
}

static int rows(const struct analysis *analysis, void *state, gpuprof_row_fn each, void *context)
{
	const struct gaps *gaps = &analysis->activity.gaps;
	period_vec unclaimed = gaps_list_of_run(gaps, true);
	struct process_gaps of_run = {0};

	vec_each (pause, &unclaimed)
		*vec_add(&of_run.gaps) = (struct trace_gap){*pause, .cause = GPUPROF_GAP_PAUSED};

	int status = rows_of(&of_run, each, context);

	vec_free(&of_run.gaps);
	vec_free(&unclaimed);
	for (size_t i = 0; i < gaps->processes.count && !status; i++)
		status = rows_of(gaps->processes.at[i], each, context);
	return status;
}

static void warn_of(const struct analysis *analysis, const struct process_gaps *process,
		    const struct sampling *sampling)
{
	struct source *source = analysis->pipeline->source;
	const bool running = source_process_of(process->process)->running;
	/* A range's estimate goes by its own time in the window. */
	const bool has_debts = analysis->activity.gaps.adds_up && !analysis->pipeline->cut.range;
	const bool lacks_stretch = sampling->unplaced.usual >= 1;

	if (sampling->counted)
		return;
	if (lacks_stretch)
		source_warn(source,
			    "the budget left no traced stretch of the %s backend in this part of "
			    "the run, so its work there %s; take a longer part, or a larger budget",
			    sampling->backend,
			    has_debts && running ? "counts in a later window" : "is missing");
	else if (has_debts && sampling->inherits)
		source_warn(source,
			    "the estimates include the %s backend's work in earlier windows, which "
			    "had no traced stretch",
			    sampling->backend);
	if (has_debts && !running && !lacks_stretch && sampling->counts.owed <= -1)
		source_warn(source,
			    "the windows have guessed about %.0f commands of the %s backend too "
			    "many; gpuprof report on the capture leaves those out",
			    -sampling->counts.owed, sampling->backend);
}

static void finish(const struct analysis *analysis, void *state)
{
	if (analysis->activity.sampled)
		source_warn(analysis->pipeline->source,
			    "the budget left commands untimed and no whole traced stretch, so "
			    "there are no idle times, waits or times by line; take a longer part, "
			    "a larger budget, or none");
	vec_each (item, &analysis->activity.gaps.processes) {
		for (size_t i = 0; *item && i < (*item)->samplings.count; i++)
			warn_of(analysis, *item, (*item)->samplings.at[i]);
	}
}

static const struct table tables[] = {TABLE("unrecorded", "Not recorded", 0, columns, rows)};

const struct analyser unrecorded_analyser = {1, .finish = finish, TABLES(tables)};
