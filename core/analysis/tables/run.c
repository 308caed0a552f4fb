/* What ran, and how it ended. */
#include "analysis/tables/tables.h"
#include "capture/format/facts.h"

static bool failed(const struct source_capture *capture)
{
	return facts_number(&capture->facts, "exit_code", 0) ||
	       facts_number(&capture->facts, "signal", 0);
}

/* Of several captures, the first that failed speaks for the run. */
static const byte_vec *leading_facts(const struct source *source)
{
	for (size_t i = 0; i < source->captures.count; i++) {
		if (failed(source->captures.at[i]))
			return &source->captures.at[i]->facts;
	}
	return &source->captures.at[0]->facts;
}

static const struct gpuprof_column run_columns[] = {
	{"command", GPUPROF_TYPE_LIST},
	{"exit_code", GPUPROF_TYPE_INTEGER},
	{"signal", GPUPROF_TYPE_INTEGER},
	{"wall_ns", GPUPROF_TYPE_NS},
	{"complete", GPUPROF_TYPE_BOOL},
	{"window_ns", GPUPROF_TYPE_NS},
	{"captures", GPUPROF_TYPE_LIST},
	{"from_ns", GPUPROF_TYPE_NS},
	{"to_ns", GPUPROF_TYPE_NS},
	{"range", GPUPROF_TYPE_TEXT},
	{"match", GPUPROF_TYPE_TEXT},
	{"first_iteration", GPUPROF_TYPE_INTEGER},
	{"last_iteration", GPUPROF_TYPE_INTEGER},
	{"alignment_ns", GPUPROF_TYPE_NS},
	{"first_rank", GPUPROF_TYPE_INTEGER},
	{"last_rank", GPUPROF_TYPE_INTEGER},
	{"process", GPUPROF_TYPE_INTEGER},
	{"leading_rank", GPUPROF_TYPE_INTEGER},
	{"traced_ns", GPUPROF_TYPE_NS},
};

static int run_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
		    void *context)
{
	const struct source *source = analysis->pipeline->source;
	const struct cut *cut = &analysis->pipeline->cut;
	const byte_vec *facts = leading_facts(source);
	const int64_t exit_code = facts_number(facts, "exit_code", -1);
	const int64_t signal = facts_number(facts, "signal", -1);
	string_vec command = {0}, captures = {0};

	facts_list(facts, "argument", &command);
	for (size_t i = 0; i < source->captures.count; i++)
		strings_add(&captures, xstrdup(source->captures.at[i]->path));

	const struct gpuprof_cell cells[LENGTH(run_columns)] = {
		cell_list((const char *const *)command.at),
		cell_if(exit_code >= 0, (uint64_t)exit_code),
		cell_if(signal >= 0, (uint64_t)signal),
		cell_number((uint64_t)source->run_ns),
		cell_number(source->complete),
		cell_number((uint64_t)analysis->window_ns),
		cell_list((const char *const *)captures.at),
		cell_if(cut->from_ns, (uint64_t)cut->from_ns),
		cell_if(cut->to_ns != INT64_MAX, (uint64_t)cut->to_ns),
		cell_text(cut->range),
		cell_text(cut->match),
		cell_if(cut->first_iteration, cut->first_iteration),
		cell_if(cut->first_iteration, cut->last_iteration),
		cell_if(source->alignment_ns >= 0, (uint64_t)source->alignment_ns),
		cell_if(cut->members.by_rank, (uint64_t)cut->members.first_rank),
		cell_if(cut->members.by_rank, (uint64_t)cut->members.last_rank),
		cell_if(cut->members.pid, (uint64_t)cut->members.pid),
		cell_if(source->brief, (uint64_t)source->leading_rank),
		cell_if(analysis->traced_ns < analysis->window_ns, (uint64_t)analysis->traced_ns),
	};
	const int status = each(context, cells);

	strings_free(&command);
	strings_free(&captures);
	return status;
}

static const struct gpuprof_column process_columns[] = {
	{"pid", GPUPROF_TYPE_INTEGER},
	{"host", GPUPROF_TYPE_TEXT},
	{"rank", GPUPROF_TYPE_INTEGER},
	{"command", GPUPROF_TYPE_LIST},
};

static int process_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
			void *context)
{
	const struct source *source = analysis->pipeline->source;
	int status = 0;

	for (size_t i = 0; i < source->processes.count && !status; i++) {
		const struct gpuprof_process *process = &source->processes.at[i]->public;

		/* Its records are all about the threads of other processes. */
		if (source->processes.at[i]->has_samples && !source->processes.at[i]->has_records)
			continue;
		if (source->processes.at[i]->left_out)
			continue;

		const struct gpuprof_cell cells[LENGTH(process_columns)] = {
			cell_number((uint64_t)process->pid),
			cell_text(process->host),
			cell_if(process->rank >= 0, (uint64_t)process->rank),
			cell_list(process->command),
		};

		status = each(context, cells);
	}
	return status;
}

static const struct table tables[] = {
	TABLE("run", "Run", GPUPROF_TABLE_SINGLE, run_columns, run_rows),
	TABLE("processes", "Processes", 0, process_columns, process_rows),
};

const struct analyser run_analyser = {1, TABLES(tables)};
